"""What a kind of bot must decide in training, and the choices that the kinds share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seq2seq_cli.bot.bot import Bot
from seq2seq_cli.checkpoint.schema import Checkpoint, Learnt
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.settings.draft import Draft
from seq2seq_cli.text.samples import evenly
from seq2seq_cli.training.dataset import MOST_REHEARSED, Dataset
from seq2seq_cli.training.progress import Observer
from seq2seq_cli.training.vocabulary import recurring_replies

FEWEST_STEPS = 400
_DECLINED_GOOD_REPLIES = 0.02


class Epoch(NamedTuple):
    """One pass over the pairs."""

    pairs: int
    tokens: int
    repeats: int  # of each new pair, in fine-tuning

    def steps(self, draft: Draft) -> int:
        if size := draft["training.batch_size"]:
            return math.ceil(self.pairs / int(size))
        return math.ceil(self.tokens / int(draft["training.batch_tokens"]))


class Recipe(ABC):
    description: str
    usual_threshold: float  # where none could be calibrated
    relies_on_network = True

    def __init__(
        self, dataset: Dataset, observer: Observer, base: Checkpoint | None = None
    ) -> None:
        self.dataset, self.observer = dataset, observer
        self.base = base  # the model being fine-tuned

    @abstractmethod
    def choose_inputs(self, draft: Draft) -> None:
        """Settle the embedder, the tokens, `dataset`'s split and whether that is learnt too."""

    @abstractmethod
    def choose_training(self, draft: Draft, epoch: Epoch, speed: float) -> None:
        """Settle the rest. `speed` is the device's, against two CPU cores in float32."""

    @abstractmethod
    def calibrate(self, bot: Bot, held_out: Sequence[Pair]) -> Learnt:
        """What a model in training should know about its own replies."""

    def whole_replies(self, draft: Draft) -> list[str]:
        """The replies that get a token of their own."""
        # A network that has such tokens has had little practice in spelling.
        is_correction = self.base is not None and len(self.dataset.train) < 1000
        if not draft["vocabulary.whole_replies"]:
            return []
        return recurring_replies(draft, self.dataset, at_least=1 if is_correction else 2)

    def prepare(self, checkpoint: Checkpoint) -> Checkpoint:
        """Add what can be learnt before the first step."""
        return checkpoint

    def verdict(self, bot: Bot) -> Iterable[str]:
        """What the user should know about the finished bot."""
        return ()

    @cached_property
    def examples(self) -> list[Pair]:
        """The pairs that the model file keeps, so that fine-tuning it forgets nothing."""
        own, earlier = [self.dataset.pairs[at] for at in self.dataset.train], self.dataset.earlier
        if len(self.dataset.pairs) <= MOST_REHEARSED // 2:
            own = self.dataset.pairs
        room = max(MOST_REHEARSED // 2, MOST_REHEARSED - len(earlier))
        return (own[evenly(len(own), room)] + earlier)[:MOST_REHEARSED]

    def _threshold(self, good: Sequence[float], lowest: float) -> float:
        """What nearly all of these confidences, those of good replies, reach."""
        if len(good) < 10:
            return self.usual_threshold
        return round(float(np.clip(np.quantile(good, _DECLINED_GOOD_REPLIES), lowest, 0.5)), 3)


def choose_batch(draft: Draft, tokens: int) -> None:
    if not draft["training.batch_size"]:
        draft.choose("training", batch_tokens=tokens)


def choose_schedule(draft: Draft, minutes: float, steps: float, rate: float) -> None:
    rate *= 0.4 if draft["training.start_from"] else 1
    rate *= 0.2 if draft["training.optimizer"] == "adam" else 1
    draft.choose(
        "training",
        max_minutes=None if draft.counts_steps else minutes,
        learning_rate=round(rate, 4),
        validations=2 * max(1, min(5, round((draft["training.max_steps"] or steps) / 1600))),
    )
