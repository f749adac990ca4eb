"""Measuring a model during training."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from seq2seq_cli.bot.bot import Bot
from seq2seq_cli.checkpoint.schema import Metrics
from seq2seq_cli.corpus.split import Hashes, pair_hashes
from seq2seq_cli.evaluation.likelihood import fit
from seq2seq_cli.training.dataset import Dataset

HELD_OUT_PAIRS = 1000
TRAINING_PAIRS = 200


class Validator:
    """Always scores the same seeded samples, with the exact softmax and no dropout."""

    def __init__(self, dataset: Dataset, trained: Hashes) -> None:
        is_trained = np.isin(pair_hashes(dataset.held_out), trained)
        held_out = list(compress(dataset.held_out, ~is_trained))
        self.training = [dataset.pairs[at] for at in _sample(dataset.train, TRAINING_PAIRS)]
        self.held_out = [held_out[at] for at in _sample(range(len(held_out)), HELD_OUT_PAIRS)]

    def figures(self, bot: Bot) -> Metrics:
        metrics: Metrics = {}
        for name, pairs in (("train", self.training), ("valid", self.held_out)):
            result = fit(bot.model, pairs) if pairs else None
            for figure in ("loss", "perplexity", "bits_per_byte"):
                metrics[f"{name}_{figure}"] = result and getattr(result, figure)
        return metrics

    def samples(self, bot: Bot) -> list[tuple[str, str]]:
        pairs = (self.held_out or self.training)[:3]
        replies = bot.replies(pair.context for pair in pairs)
        return [(pair.prompt, reply.raw) for pair, reply in zip(pairs, replies, strict=True)]


def _sample(places: Sequence[int], count: int) -> list[int]:
    drawn = np.random.default_rng(0).choice(len(places), min(count, len(places)), replace=False)
    return [places[at] for at in drawn.tolist()]
