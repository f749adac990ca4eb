"""A turn's wording, as hashes. Sentence models keep its topic, but blur "Do you?" and "I do"."""

import re
from collections.abc import Sequence
from itertools import pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from seq2seq_cli.text.normalize import CJK

Phrases = NDArray[np.uint32]  # a row for each turn, padded with 0

_TOKEN = re.compile(rf"[{CJK}]|[^\W{CJK}]+|\S")
_EDGE = 3  # tokens that count once more for opening or closing the turn
MOST_WORDS = 40
_WIDTH = 2 * MOST_WORDS + 2 * _EDGE + 2


def phrases(texts: Sequence[str]) -> Phrases:
    """The first MOST_WORDS columns are words and marks; then come their pairs, and the edges."""
    hashes = np.zeros((len(texts), _WIDTH), np.uint32)
    for row, text in zip(hashes, texts, strict=True):
        tokens = _TOKEN.findall(text[:2000].casefold().replace("’", "'"))
        del tokens[MOST_WORDS // 2 : -MOST_WORDS // 2]
        others = [f"{first} {second}" for first, second in pairwise(["", *tokens, ""])]
        others += [f"^ {token}" for token in tokens[:_EDGE]]
        others += [f"{token} $" for token in tokens[-_EDGE:]]
        others.append(f"# {len(tokens).bit_length()}")
        row[: len(tokens)] = [crc32(token.encode()) for token in tokens]
        row[MOST_WORDS:][: len(others)] = [crc32(other.encode()) for other in others]
    return hashes


def places(hashes: Phrases, listed: NDArray[np.uint32]) -> NDArray[np.int64]:
    """Each hash's place in a sorted list that starts with 0; 0 if it is not there."""
    found = np.searchsorted(listed, hashes).clip(max=len(listed) - 1)
    return np.where(listed[found] == hashes, found, 0)
