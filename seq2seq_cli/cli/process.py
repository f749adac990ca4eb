"""Process-wide tuning. It belongs to the command line: a library must not do this to its host."""

import ctypes
import gc
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


@contextmanager
def starting_up() -> Iterator[None]:
    """Libraries and models are many lasting objects; searching them for garbage only costs time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def load_torch() -> None:
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        # Each step frees and takes the same large blocks; keep them rather than fault them in anew.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    with starting_up():
        import torch

    torch.set_flush_denormal(True)
