"""Reading a part of a corpus in place of all of it."""

import math


def evenly(count: int, most: int) -> slice:
    """At most `most` of `count` items, spread from first to last."""
    return slice(None, None, max(1, math.ceil(count / most)))
