"""Measurements made inside a fresh process: JSON arguments in, one line of JSON out."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def answer_with(probe: Callable[..., Any]) -> None:
    print(json.dumps(probe(**json.load(sys.stdin))))


def fastest(repeats: int, action: Callable[..., T], *arguments: Any) -> tuple[float, T]:
    """The seconds that the quickest call took, which leaves out warm-up, and the last result."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = action(*arguments)
        seconds.append(time.perf_counter() - began)
    return min(seconds), result
