"""Measuring a model during training, and what those measurements decide."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seq2seq_cli.bot import Bot
from seq2seq_cli.checkpoint import Checkpoint
from seq2seq_cli.corpus.conversation import Pair
from seq2seq_cli.evaluation.likelihood import fit, mismatched
from seq2seq_cli.training.material import Material
from seq2seq_cli.training.progress import Record

HELD_OUT_PAIRS = 1000
TRAINING_PAIRS = 200
# In open conversation the right prompt saves a tenth of the loss; in translation, most of it.
OPEN_CONVERSATION_GAIN = 0.3
REFUSED_RIGHT_ANSWERS = 0.02
THRESHOLD_RANGE = (0.1, 0.5)


class Validator:
    """Always scores the same seeded samples, with the exact softmax and no dropout."""

    def __init__(self, material: Material) -> None:
        self._training = [material.pairs[at] for at in _sample(material.train, TRAINING_PAIRS)]
        self._held_out = [
            material.held_out[at] for at in _sample(range(len(material.held_out)), HELD_OUT_PAIRS)
        ]

    def figures(self, bot: Bot, is_held_out: bool) -> Record:
        record: Record = {}
        for name, pairs in (("train", self._training), ("valid", is_held_out and self._held_out)):
            result = fit(bot, pairs) if pairs else None
            for figure in ("loss", "perplexity", "bits_per_byte"):
                record[f"{name}_{figure}"] = result and getattr(result, figure)
        return record

    def samples(self, bot: Bot) -> list[tuple[str, str]]:
        pairs = (self._held_out or self._training)[:3]
        replies = bot.replies(pair.context for pair in pairs)
        return [(pair.prompt, reply.raw) for pair, reply in zip(pairs, replies, strict=True)]

    def with_habits(self, checkpoint: Checkpoint, train_loss: float) -> Checkpoint:
        """Tell open conversation from pairs whose prompt settles the reply."""
        unprompted = fit(Bot(checkpoint), mismatched(self._training)).loss
        is_open = train_loss > (1 - OPEN_CONVERSATION_GAIN) * unprompted
        return replace(checkpoint, habits=replace(checkpoint.habits, open_conversation=is_open))

    def fallback_threshold(self, bot: Bot) -> float:
        """The confidence that nearly all right answers to held-out prompts reach."""
        accepted = set(self._held_out)
        replies = bot.with_settings({"decoding.strategy": "beam"}).replies(
            pair.context for pair in self._held_out
        )
        right = [
            reply.confidence
            for pair, reply in zip(self._held_out, replies, strict=True)
            if Pair(pair.context, reply.raw) in accepted
        ]
        if len(right) < 10:  # too few to tell
            return sum(THRESHOLD_RANGE) / 2
        return round(float(np.clip(np.quantile(right, REFUSED_RIGHT_ANSWERS), *THRESHOLD_RANGE)), 3)


def _sample(places: Sequence[int], count: int) -> list[int]:
    drawn = np.random.default_rng(0).choice(len(places), min(count, len(places)), replace=False)
    return [places[at] for at in drawn]
