"""Telling a loop from a taught repetition such as `ha ha ha`."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from seq2seq_cli.text.special import END

Repeats = Mapping[tuple[int, ...], int]  # a unit of tokens -> the most copies in a row

FREE_COPIES = 2
FREE_DIGIT_COPIES = 12  # 1000000 is no loop
LONGEST_UNIT = 24


def taught_repeats(ids: NDArray[np.int32]) -> dict[tuple[int, ...], int]:
    """The repetitions in replies laid end to end, each closed by END."""
    repeats: dict[tuple[int, ...], int] = {}
    for period in range(1, LONGEST_UNIT + 1):
        matches = (ids[period:] == ids[:-period]) & (ids[period:] != END)
        edges = np.flatnonzero(np.diff(matches, prepend=False, append=False))
        starts, copies = edges[0::2], (edges[1::2] - edges[0::2]) // period + 1
        is_long = copies > FREE_COPIES
        for start, count in zip(starts[is_long].tolist(), copies[is_long].tolist(), strict=True):
            unit = _canonical(ids[start : start + period].tolist())
            repeats[unit] = max(count, repeats.get(unit, 0))
    return repeats


def closes_loop(ids: Sequence[int], period: int, taught: Repeats, pieces: Sequence[bytes]) -> bool:
    """Whether repeating the token `period` places back would complete one copy too many."""
    unit = [*ids[len(ids) + 1 - period :], ids[-period]]

    def would_end_in(copies: int) -> bool:
        return [*ids[1 - period * copies :], ids[-period]] == unit * copies

    if not would_end_in(FREE_COPIES + 1):
        return False
    is_number = not b"".join(pieces[token] for token in unit).strip(b"0123456789,.")
    is_number &= any(pieces[token].isdigit() for token in unit)
    allowed = max(FREE_DIGIT_COPIES if is_number else FREE_COPIES, taught.get(_canonical(unit), 0))
    return would_end_in(allowed + 1)


def _canonical(unit: list[int]) -> tuple[int, ...]:
    """The same for `a b` and `b a`, which repeat into the same run."""
    return min(tuple(unit[at:] + unit[:at]) for at in range(len(unit)))
