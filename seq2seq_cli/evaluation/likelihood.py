"""Figures that come from the model's probabilities, with no decoding."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from seq2seq_cli.bot.bot import Bot
from seq2seq_cli.bot.kinds.compose import ComposeResponder
from seq2seq_cli.bot.model import Model
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.text.special import UNKNOWN

CHOICES = 20
MOST_CHOICE_TESTS = 500


class Fit(NamedTuple):
    loss: float  # nats a token, the end token included
    bits_per_byte: float | None  # None if the vocabulary can't spell the replies

    @property
    def perplexity(self) -> float:
        return math.exp(min(self.loss, 700))


def fit(model: Model, pairs: Sequence[Pair]) -> Fit:
    replies = model.tokenizer.replies([pair.reply for pair in pairs])
    nats = -float(model.engine.score(model.prompt_ids(p.context for p in pairs), replies).sum())
    size = sum(len(pair.reply.encode()) for pair in pairs)
    is_spelt = all(UNKNOWN not in ids for ids in replies)
    return Fit(nats / sum(map(len, replies)), nats / math.log(2) / size if is_spelt else None)


def mismatched(pairs: Sequence[Pair]) -> list[Pair]:
    """Each reply with another pair's prompt."""
    order = np.random.default_rng(0).permutation(len(pairs))
    donors = np.empty_like(order)
    donors[order] = np.roll(order, 1)
    return [
        Pair(pairs[int(at)].context, pair.reply) for at, pair in zip(donors, pairs, strict=True)
    ]


def hits_at_1(bot: Bot, pairs: Sequence[Pair]) -> float | None:
    """How often the true reply, of 20, is the one that the bot would choose."""
    texts = list(dict.fromkeys(pair.reply for pair in pairs))
    if len(texts) < CHOICES or not isinstance(bot.responder, ComposeResponder):
        return None
    rng = np.random.default_rng(0)
    tested = [pairs[at] for at in rng.permutation(len(pairs))[:MOST_CHOICE_TESTS].tolist()]
    choices = []
    for pair in tested:
        drawn = [texts[at] for at in rng.choice(len(texts), CHOICES, replace=False)]
        choices.append([*[text for text in drawn if text != pair.reply][: CHOICES - 1], pair.reply])
    ranked = bot.responder.preferences([pair.context for pair in tested], choices)
    return fmean(best.text == pair.reply for (best, *_), pair in zip(ranked, tested, strict=True))
