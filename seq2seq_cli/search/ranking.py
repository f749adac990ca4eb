"""Ranking by mutual information (Li et al. 2016)."""

import math
from collections.abc import Mapping, Sequence

from seq2seq_cli.search.protocol import Hypothesis

_FULL_SENTENCE = 14  # tokens; longer replies earn no more, as they tend to ramble


def is_dominant(hypothesis: Hypothesis) -> bool:
    """Likelier than all other replies together. No rule of style may displace such a reply."""
    return hypothesis.log_prob > math.log(0.5)


def mean_probability(hypothesis: Hypothesis) -> float:
    """Of its tokens: a confidence for open talk, where no whole reply is likely."""
    return math.exp(hypothesis.log_prob / len(hypothesis.ids))


def rank_by_information(
    candidates: Sequence[Hypothesis],
    priors: Mapping[tuple[int, ...], float],
    prior_weight: float,
    length_bonus: float = 0.0,
) -> list[Hypothesis]:
    """Best first, by (log p(reply | prompt) − λ log p(reply)) a token, plus a bonus for length."""

    def score(one: Hypothesis) -> float:
        information = (one.log_prob - prior_weight * priors[one.ids]) / len(one.ids)
        return information + length_bonus * math.log(min(len(one.ids), _FULL_SENTENCE))

    scored = [one._replace(score=score(one)) for one in candidates]
    return sorted(scored, key=lambda one: (not is_dominant(one), -one.score))
