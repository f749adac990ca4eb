"""What search needs from a model, and what it gives back.

Shapes: P prompts, K replies in progress for each, R = P × K rows, V vocabulary.
"""

from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]
LogProbs = NDArray[np.float32]


class Decoding(Protocol):
    """Replies in progress. It starts with one row for each prompt and is never changed in place."""

    def step(self, last_ids: Ids) -> tuple[LogProbs, Self]:
        """One token a row (R) gives log p of the next (R, V), which the caller may overwrite."""

    def select(self, parent_rows: Ids) -> Self:
        """Continue from a grid (P', K') of present rows; each line of it keeps to one prompt."""


class Hypothesis(NamedTuple):
    ids: tuple[int, ...]  # closed by END
    log_prob: float
    score: float  # what the strategy ordered it by
