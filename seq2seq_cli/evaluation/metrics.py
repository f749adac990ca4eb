"""Figures that come from the text of replies, whoever made them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.text.normalize import CJK_CHARACTER, is_echo, word_f1, words


def accepted_replies(pairs: Sequence[Pair]) -> dict[tuple[str, ...], set[str]]:
    accepted = defaultdict(set)
    for pair in pairs:
        accepted[pair.context].add(pair.reply)
    return accepted


class ReplyScorer:
    """Scores any list of replies to one list of pairs."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self._pairs = pairs
        self._accepted = accepted_replies(pairs)
        references = [[_words_apart(pair.reply) for pair in pairs]]
        # Without effective_order, identical replies of under four words would score 0.
        self._bleu = BLEU(effective_order=True, force=True, references=references)
        self._chrf = CHRF(references=references)

    def score(self, replies: Sequence[str]) -> dict[str, float]:
        answered = list(zip(self._pairs, replies, strict=True))
        spaced = [_words_apart(reply) for reply in replies]
        split = [words(reply) for reply in replies]
        return {
            "bleu": min(100.0, self._bleu.corpus_score(spaced, None).score),
            "chrf": self._chrf.corpus_score(spaced, None).score,
            "exact_match": fmean(reply in self._accepted[pair.context] for pair, reply in answered),
            "word_f1": fmean(word_f1(reply, pair.reply) for pair, reply in answered),
            "distinct_1": _distinct(split, 1),
            "distinct_2": _distinct(split, 2),
            "commonest_reply_share": Counter(replies).most_common(1)[0][1] / len(replies),
            "echo_share": fmean(is_echo(reply, pair.prompt) for pair, reply in answered),
            "reply_words": fmean(map(len, split)),
        }


def _words_apart(text: str) -> str:
    return CJK_CHARACTER.sub(r" \g<0> ", text)


def _distinct(replies: Sequence[Sequence[str]], n: int) -> float:
    runs = [tuple(reply[at : at + n]) for reply in replies for at in range(len(reply) - n + 1)]
    return len(set(runs)) / max(1, len(runs))
