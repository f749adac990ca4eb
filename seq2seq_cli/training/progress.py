"""How far a run has come, and what it tells whoever is watching."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

Record = dict[str, Any]  # one line of metrics.jsonl


@dataclass
class Progress:
    """Saved in last.safetensors."""

    data_digest: str
    already_learnt: list[int]  # see Material
    calibrates: bool  # whether the fallback threshold was left for training to set
    step: int = 0
    tokens: int = 0
    epochs: float = 0.0
    seconds: float = 0.0  # of all the commands that worked on this run
    setup_seconds: float | None = None
    validated_at: float = 0.0  # the fraction of the budget
    all_pairs_since: int | None = None  # the step at which the held-out split joined the rest
    best_loss: float | None = None
    is_best: bool = False  # whether best.safetensors should hold these same weights
    finished: bool = False
    history: list[Record] = field(default_factory=list)


class Status(NamedTuple):
    fraction: float
    loss: float  # the training objective, smoothed
    tokens_a_second: float
    seconds_left: float


class Observer:
    """Training is silent. Subclass this to hear from it."""

    def note(self, message: str) -> None:
        """What was read, chosen, changed or skipped."""

    def started(self, device: str) -> None:
        """The steps are about to begin."""

    def stepped(self, status: Status) -> None:
        """Called after steps, some ten times a second at most."""

    def validated(self, record: Record, samples: list[tuple[str, str]]) -> None:
        """A new line of metrics.jsonl, and a few prompts with the model's replies."""

    def wants_stop(self) -> bool:
        """Asked after each step; True saves the run and ends `train`."""
        return False
