"""NumPy's threads gain little on a reply's matrices, and they fight others for cores."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

_OWNER = Lock()


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit is the whole process's, and only the thread that set it may lift it."""
    with ExitStack() as stack:
        if _OWNER.acquire(blocking=False):
            stack.callback(_OWNER.release)
            stack.enter_context(_blas().limit(limits=1))
        yield


@cache
def _blas() -> Any:
    return ThreadpoolController().select(internal_api="openblas")
