"""Work on all cores. Threads will do, as ONNX Runtime and NumPy let the others run."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from threading import RLock, current_thread
from typing import Any

CORES = os.process_cpu_count() or 1
_WORKER = "seq2seq-worker"
_BUILDING = RLock()


class built_once[T](cached_property[T]):
    """Threads that meet at a plain `cached_property` would each build their own."""

    def __get__(self, instance: Any, owner: type[Any] | None = None) -> T:  # type: ignore[override]
        with _BUILDING:
            value: T = super().__get__(instance, owner)
            return value


def side_by_side[T, R](work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Like `map`. Inside such work the cores are already busy, so there it starts no more."""
    if len(items) < 2 or current_thread().name.startswith(_WORKER):
        yield from map(work, items)
    else:
        with ThreadPoolExecutor(CORES, _WORKER) as pool:
            yield from pool.map(work, items)
