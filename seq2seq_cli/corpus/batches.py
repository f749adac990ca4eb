"""Token ids in bulk, and their grouping into batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]

_CHUNK = 20_000  # texts encoded at a time: Python lists of ids take ten times the room of arrays


@dataclass(frozen=True)
class TokenTable:
    """Many id sequences in one flat array."""

    ids: NDArray[np.int32]
    ends: Indices

    @classmethod
    def build[T](cls, items: Sequence[T], encode: Callable[[Sequence[T]], list[list[int]]]) -> Self:
        chunks, lengths = [], list[int]()
        for start in range(0, len(items), _CHUNK):
            rows = encode(items[start : start + _CHUNK])
            chunks.append(np.fromiter(chain.from_iterable(rows), np.int32))
            lengths += map(len, rows)
        return cls(np.concatenate(chunks), np.cumsum(lengths))

    @property
    def lengths(self) -> Indices:
        return np.diff(self.ends, prepend=0)

    def __getitem__(self, row: int) -> list[int]:
        ids: list[int] = self.ids[self.ends[row - 1] if row else 0 : self.ends[row]].tolist()
        return ids


def padded(rows: Sequence[Sequence[int]], multiple: int = 1) -> tuple[Indices, Indices]:
    """The rows' ids, filled out with zeros to one width, and their lengths."""
    lengths = np.array([len(row) for row in rows])
    is_token = np.arange(-(-lengths.max() // multiple) * multiple) < lengths[:, None]
    ids = np.zeros(is_token.shape, np.int64)
    ids[is_token] = list(chain.from_iterable(rows))
    return ids, lengths


def batches_by_tokens(lengths: Indices, budget: int, order: Indices | None = None) -> list[Indices]:
    """Rows of like length, about `budget` tokens a batch. Ties keep `order`."""
    rows = _shortest_first(lengths, order)
    totals = np.cumsum(lengths[rows])
    count = -(-totals[-1] // budget)  # spread evenly, so that the last batch is no stub
    batch_of_row = (totals - 1) * count // totals[-1]
    return np.split(rows, np.flatnonzero(np.diff(batch_of_row)) + 1)


def batches_by_rows(lengths: Indices, size: int, order: Indices | None = None) -> list[Indices]:
    return np.split(_shortest_first(lengths, order), range(size, len(lengths), size))


def batches_by_area(lengths: Indices, most_rows: int, area: int) -> Iterator[Indices]:
    """The longest first, and at most `area` tokens a batch once it is padded."""
    rows = np.argsort(-lengths, kind="stable")
    while len(rows):
        batch, rows = np.split(rows, [min(most_rows, max(1, area // lengths[rows[0]]))])
        yield batch


def _shortest_first(lengths: Indices, order: Indices | None) -> Indices:
    order = np.arange(len(lengths)) if order is None else order
    return order[np.argsort(lengths[order], kind="stable")]
