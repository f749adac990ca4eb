"""When a run ends, and the stages on its way."""

import time
from typing import NamedTuple

from seq2seq_cli.checkpoint.schema import Progress
from seq2seq_cli.settings.schema import TrainingSettings


class Stage(NamedTuple):
    """A stretch of the budget, with a learning-rate schedule of its own."""

    start: float
    end: float
    learns_split: bool = False  # whether the held-out pairs have joined the rest


ONE_STAGE = [Stage(0, 1)]
SPLIT_THEN_ALL = [Stage(0, 0.5), Stage(0.5, 1, learns_split=True)]


class Budget:
    def __init__(
        self, training: TrainingSettings, progress: Progress, steps_an_epoch: int, started: float
    ) -> None:
        limits = [training.max_steps, training.max_epochs and training.max_epochs * steps_an_epoch]
        self._counts_steps = any(limits)  # then the run is repeatable
        self._progress = progress
        self._steps = min(filter(None, limits), default=training.enough_steps)
        self._seconds = 60 * (training.max_minutes or float("inf"))
        self._origin = started - progress.seconds
        self._setup = progress.setup_seconds = progress.setup_seconds or self.elapsed
        self.closing_seconds = 1.0  # kept back for the last validation and save

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._origin

    @property
    def was_cut_short(self) -> bool:
        """Whether the minutes ended it before its steps, or mostly went on setting up."""
        is_starved = self._setup > 0.8 * self._seconds
        return self._progress.step < self._steps and (self._counts_steps or is_starved)

    def fraction(self) -> float:
        """How much is spent, from 0 to 1. Under a budget in steps, minutes only cut it short."""
        usable = max(1e-9, self._seconds - self._setup - self.closing_seconds - 0.5)
        by_clock = (self.elapsed - self._setup) / usable
        by_steps = self._progress.step / self._steps
        if self._counts_steps and by_clock < 1:
            return min(1.0, by_steps)
        return min(1.0, max(by_steps, by_clock))
