"""One ranking for recalled and written replies, by the memory's evidence and the network's."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from seq2seq_cli.bot.model import Model, Turns
from seq2seq_cli.bot.recall import Found
from seq2seq_cli.search.protocol import Hypothesis
from seq2seq_cli.text.normalize import words

Scores = NDArray[np.float64]

# These weights were fitted to model-labelled replies: see docs/conversation.md.
_PRECEDENT, _CONSENSUS, _INFORMATION = 22.0, 21.5, 0.38
_FAMILIARITY, _OVERLAP, _LENGTH = 4.5, -12.0, -1.3
_STRANGER = -2.5  # set by reading chats, as one prompt alone does not show that a name is wrong
_INFORMATION_RANGE = (-6, 8)  # nats
_SCORED_TOKENS = 48
_MID_SENTENCE_CAPITAL = re.compile(r"(?<=[^\W\d]|,) ([A-Z][a-z]+)\b")


class Pool:
    def __init__(self, model: Model) -> None:
        self._model = model

    def recalled(self, turns: Turns, found: Found) -> list[str]:
        """The found replies, the most promising first."""
        replies = list(dict.fromkeys(found.replies))
        order = np.argsort(-self._by_memory(turns, found, replies), kind="stable")
        return [replies[at] for at in order]

    def scored(
        self, conversations: Sequence[Turns], found: Sequence[Found], pools: Sequence[Sequence[str]]
    ) -> list[list[Hypothesis]]:
        """Each pool's replies, in their order."""
        by_network = self._model.scored(conversations, pools, _SCORED_TOKENS)
        priors = self._model.priors(by_network)

        def scored(one: Hypothesis, by_memory: float) -> Hypothesis:
            information = np.clip(one.log_prob - priors[one.ids], *_INFORMATION_RANGE)
            return one._replace(score=float(by_memory + _INFORMATION * information))

        by_memory = map(self._by_memory, conversations, found, pools)
        return [list(map(scored, *both)) for both in zip(by_network, by_memory, strict=True)]

    def _by_memory(self, turns: Turns, found: Found, replies: Sequence[str]) -> Scores:
        said = set(words(" ".join(turns[-6:])))
        # "Good morning, Mr Jones" was right for someone else.
        has_stranger = [
            any(n.lower() not in said for n in _MID_SENTENCE_CAPITAL.findall(text))
            for text in replies
        ]
        evidence = self._model.recall.evidence(found, replies)
        fit, precedent, consensus, familiarity, overlap = evidence
        # A stock reply is safer than one on the subject. That counts for nothing with no
        # precedent, or "Yes." would answer everything, and is not needed with a close one.
        safety = _FAMILIARITY * familiarity + _OVERLAP * overlap
        scores: Scores = fit + _CONSENSUS * consensus + _STRANGER * np.array(has_stranger)
        scores += _PRECEDENT * precedent + np.sqrt(precedent) * (1 - precedent) * safety
        scores += _LENGTH * np.log([len(words(text)) + 2 for text in replies])
        return scores
