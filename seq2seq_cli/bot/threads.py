"""NumPy's threads gain little on a reply's matrices, and they fight torch's for cores."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

_ONE_AT_A_TIME = Lock()  # or one thread could restore the limit that another had set


@contextmanager
def one_thread() -> Iterator[None]:
    with _ONE_AT_A_TIME, _blas().limit(limits=1):
        yield


@cache
def _blas() -> Any:
    return ThreadpoolController().select(internal_api="openblas")
