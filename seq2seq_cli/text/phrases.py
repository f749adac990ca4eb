"""A turn's wording, as hashes. Sentence models keep its topic, but blur "Do you?" and "I do"."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from seq2seq_cli.text.normalize import CJK

Phrases = NDArray[np.uint32]  # a row for each turn, padded with 0

_TOKEN = re.compile(rf"[{CJK}]|[^\W{CJK}]+|\S")
_EDGE = 3  # tokens that count once more for opening or closing the turn
_MOST_WORDS = 40
_WIDTH = 2 * _MOST_WORDS + 2 * _EDGE + 2


def phrases(texts: Sequence[str]) -> Phrases:
    """Words and marks, their pairs, and the edges."""
    return _hashed(map(_phrases, map(_tokens, texts)), len(texts), _WIDTH)


def hashed_words(texts: Sequence[str]) -> Phrases:
    return _hashed(map(_tokens, texts), len(texts), _MOST_WORDS)


def places(hashes: Phrases, listed: NDArray[np.uint32]) -> NDArray[np.int64]:
    """Each hash's place in a sorted list that starts with 0; 0 if it is not there."""
    found = np.searchsorted(listed, hashes).clip(max=len(listed) - 1)
    return np.where(listed[found] == hashes, found, 0)


def _tokens(text: str) -> list[str]:
    tokens = _TOKEN.findall(text[:2000].casefold().replace("’", "'"))
    del tokens[_MOST_WORDS // 2 : -_MOST_WORDS // 2]
    return tokens


def _phrases(tokens: list[str]) -> list[str]:
    return [
        *tokens,
        *map(" ".join, pairwise(["", *tokens, ""])),
        *(f"^ {token}" for token in tokens[:_EDGE]),
        *(f"{token} $" for token in tokens[-_EDGE:]),
        f"# {len(tokens).bit_length()}",
    ]


def _hashed(rows: Iterable[list[str]], count: int, width: int) -> Phrases:
    hashes = np.zeros((count, width), np.uint32)
    for at, row in enumerate(rows):
        hashes[at, : len(row)] = list(map(crc32, map(str.encode, row)))
    return hashes
