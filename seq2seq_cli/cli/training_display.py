"""Training as seen in a terminal: notes, a progress bar, and Ctrl-C."""

import signal
import sys
from contextlib import ExitStack
from typing import Any

from tqdm import tqdm

from seq2seq_cli.checkpoint.schema import Metrics
from seq2seq_cli.settings.schema import Plan
from seq2seq_cli.text.display import printable, shortened
from seq2seq_cli.training.progress import Observer, Status


class TrainingDisplay(Observer, ExitStack):
    def __init__(self, is_silent: bool, is_verbose: bool) -> None:
        super().__init__()
        self.signal_received: int | None = None
        self._is_silent, self._is_verbose = is_silent, is_verbose
        self._shows_validations = True
        self._bar: tqdm[Any] | None = None

    def note(self, message: str) -> None:
        if not self._is_silent:
            tqdm.write(printable(message), file=sys.stderr)

    def detail(self, message: str) -> None:
        if self._is_verbose:
            self.note(message)

    def working(self, task: str, done: int, total: int) -> None:
        self._show_progress(task, done / total, "")

    def planned(self, plan: Plan) -> None:
        # A question bot's network is a small part of it, so its loss says little.
        self._shows_validations = self._is_verbose or plan.kind != "answers"

    def started(self, device: str) -> None:
        self.detail(f"Training on {device}.")
        for number in (signal.SIGINT, signal.SIGTERM):
            self.callback(signal.signal, number, signal.signal(number, self._on_signal))

    def stepped(self, status: Status) -> None:
        figures = f"loss {status.loss:.2f}, {status.tokens_a_second:,.0f} tokens/s, "
        left = f"{tqdm.format_interval(status.seconds_left)} left"
        self._show_progress("Training", status.fraction, figures * self._shows_validations + left)

    def validated(self, record: Metrics, samples: list[tuple[str, str]]) -> None:
        sides = [("held-out", "valid"), ("training", "train")]
        measured = [(title, side) for title, side in sides if record[f"{side}_loss"] is not None]
        figures = "; ".join(f"{title} {_figures(record, side)}" for title, side in measured)
        lines = [f"Step {record['step']:,}, epoch {record['epoch']:.1f}: {figures}"]
        lines += [
            f"  {shortened(prompt, 60)}  ->  {shortened(reply, 60)}" for prompt, reply in samples
        ]
        if self._shows_validations:
            self.note("\n".join(lines))

    def wants_stop(self) -> bool:
        return self.signal_received is not None

    def _show_progress(self, task: str, fraction: float, remark: str) -> None:
        if self._bar is None:
            bar = tqdm(
                total=1.0,
                bar_format="{desc} {percentage:3.0f}%|{bar}|{postfix}",
                miniters=0,
                dynamic_ncols=True,
                leave=False,
                disable=self._is_silent or not sys.stderr.isatty(),  # a log wants only whole lines
            )
            self._bar = self.enter_context(bar)
        self._bar.set_description_str(task, refresh=False)
        self._bar.set_postfix_str(remark, refresh=False)
        self._bar.update(fraction - self._bar.n)
        if fraction >= 1:
            self._bar.close()
            self._bar = None

    def _on_signal(self, number: int, frame: object) -> None:
        self.signal_received = number


def _figures(record: Metrics, side: str) -> str:
    perplexity, bits = record[f"{side}_perplexity"], record[f"{side}_bits_per_byte"]
    return f"perplexity {perplexity:.2f}" + ("" if bits is None else f", {bits:.3f} bits/byte")
