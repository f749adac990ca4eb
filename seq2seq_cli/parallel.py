"""Work on all cores. Threads will do, as ONNX Runtime and NumPy let the others run."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import current_thread
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

CORES = os.cpu_count() or 1
_WORKER = "seq2seq-worker"


def side_by_side(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Like `map`. Inside such work the cores are already busy, so there it starts no more."""
    if len(items) < 2 or current_thread().name.startswith(_WORKER):
        yield from map(work, items)
    else:
        with ThreadPoolExecutor(CORES, _WORKER) as pool:
            yield from pool.map(work, items)
