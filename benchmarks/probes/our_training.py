"""Our reply tokens a second, over an early stretch of a full-length run."""

import time
from typing import Any

import seq2seq_cli
from benchmarks.probes import answer_with
from seq2seq_cli.cli.process import load_torch
from seq2seq_cli.training.progress import Observer, Status


class Stopwatch(Observer):
    def __init__(self, warm_up: float, seconds: float) -> None:
        self._warm_up, self._seconds = warm_up, seconds
        self._readings: list[tuple[float, float]] = []  # seconds and tokens since the first step

    def started(self, device: str) -> None:
        self._began = time.monotonic()

    def stepped(self, status: Status) -> None:
        if (elapsed := time.monotonic() - self._began) >= self._warm_up:
            self._readings.append((elapsed, elapsed * status.tokens_a_second))

    def wants_stop(self) -> bool:
        return bool(self._readings) and self._readings[-1][0] - self._readings[0][0] > self._seconds

    def tokens_a_second(self) -> float:
        (start, tokens_before), *_, (end, tokens) = self._readings
        return (tokens - tokens_before) / (end - start)


def tokens_a_second(recipe: str, settings: dict[str, Any], warm_up: float, seconds: float) -> float:
    load_torch()  # as the command does
    stopwatch = Stopwatch(warm_up, seconds)
    seq2seq_cli.train(config=recipe, settings=settings, overwrite=True, observer=stopwatch)
    return stopwatch.tokens_a_second()


if __name__ == "__main__":
    answer_with(tokens_a_second)
