"""How alike texts are in spelling: the cosine of their TF-IDF words and letter groups."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from seq2seq_cli.text.normalize import terms

_BUCKETS = 2**20  # features are hashed, words into the lower half and letter groups the upper
_WORD_RUNS, _LETTER_RUNS = (1, 2), (2, 3, 4)
_SHARES = np.array([0.15, 0.85])  # of words, and of letter groups, in a cosine
MOST_CHARACTERS = 600
_TEXTS_AT_ONCE = 4000
_SKETCH_WIDTH = 1024


class _Features(NamedTuple):
    """A sparse matrix, in order of row."""

    rows: NDArray[np.int32]
    buckets: NDArray[np.int32]
    values: NDArray[np.float32]


class WordIndex:
    def __init__(self, texts: Sequence[str]) -> None:
        self._count = len(texts)
        starts = range(0, len(texts), _TEXTS_AT_ONCE)
        parts = [_counted(texts[at : at + _TEXTS_AT_ONCE]) for at in starts]
        holders = sum(np.bincount(part.buckets, minlength=_BUCKETS) for part in parts)
        self._rarity = np.asarray(np.log((len(texts) + 1) / (holders + 1)) + 1, np.float32)
        rows = np.concatenate([part.rows + at for part, at in zip(parts, starts, strict=True)])
        self._buckets = np.concatenate([part.buckets for part in parts])
        self._values = np.concatenate([self._weighted(part) for part in parts])
        self._row_starts = np.searchsorted(rows, np.arange(len(texts) + 1)).tolist()

        by_bucket = np.argsort(self._buckets)
        self._holders, self._held_values = rows[by_bucket], self._values[by_bucket]
        self._bucket_starts = np.concatenate([[0], np.cumsum(holders)])

    def similarities(self, text: str) -> NDArray[np.float32]:
        """Of `text` to each of the texts."""
        features = _counted([text])
        starts, ends = (self._bucket_starts[features.buckets + at] for at in (0, 1))
        spans = [slice(0), *map(slice, starts.tolist(), ends.tolist(), strict=True)]
        products = _joined(self._held_values, spans) * self._weighted(features).repeat(
            ends - starts
        )
        return np.bincount(_joined(self._holders, spans), products, self._count).astype(np.float32)

    def among(self, rows: Sequence[int]) -> NDArray[np.float32]:
        """Of these texts to each other, to within a few hundredths, by a count sketch."""
        spans = [slice(self._row_starts[row], self._row_starts[row + 1]) for row in rows]
        buckets, values = _joined(self._buckets, spans), _joined(self._values, spans)
        lines = np.arange(len(rows)).repeat([span.stop - span.start for span in spans])
        signed = np.where(buckets & _SKETCH_WIDTH, values, -values)
        cells = lines * _SKETCH_WIDTH + buckets % _SKETCH_WIDTH
        sums = np.bincount(cells, signed, len(rows) * _SKETCH_WIDTH)
        sketch = sums.astype(np.float32).reshape(len(rows), -1)
        sketch /= np.linalg.norm(sketch, axis=1, keepdims=True) + 1e-9
        return sketch @ sketch.T

    def _weighted(self, features: _Features) -> NDArray[np.float32]:
        values = features.values * self._rarity[features.buckets]
        is_letters = features.buckets // (_BUCKETS // 2)
        parts = 2 * features.rows + is_letters
        scales = np.sqrt(_SHARES[is_letters] / np.bincount(parts, values**2)[parts])
        return np.asarray(values * scales, np.float32)


def _counted(texts: Sequence[str]) -> _Features:
    split = [terms(text[:MOST_CHARACTERS]) for text in texts]
    spelt = [f" {' '.join(words)} " for words in split]
    word_codes = np.array([crc32(word.encode()) for words in split for word in words], np.uint64)
    letter_codes = np.frombuffer("".join(spelt).encode("utf-32-le"), np.uint32)
    cells = [
        *_hashed_runs(word_codes, list(map(len, split)), _WORD_RUNS, 0),
        *_hashed_runs(letter_codes, list(map(len, spelt)), _LETTER_RUNS, _BUCKETS // 2),
    ]
    found, counts = np.unique(np.concatenate(cells), return_counts=True)
    rows, buckets = (x.astype(np.int32) for x in np.divmod(found, _BUCKETS))
    return _Features(rows, buckets, 1 + np.log(counts, dtype=np.float32))


def _hashed_runs(
    codes: NDArray[Any], lengths: list[int], sizes: Sequence[int], first_bucket: int
) -> list[NDArray[np.int64]]:
    """Row × buckets + bucket, for each run of codes that lies within one text."""
    rows = np.arange(len(lengths)).repeat(lengths) * _BUCKETS + first_bucket
    hashes, cells = np.zeros(len(codes) + 1, np.uint64), []
    for size in range(1, min(max(sizes), len(codes)) + 1):
        hashes = (hashes[:-1] + codes[size - 1 :]) * np.uint64(0x9E3779B97F4A7C15)
        if size in sizes:
            first, last = rows[: len(hashes)], rows[size - 1 :]
            cells.append((first + (hashes >> 45).astype(np.int64))[first == last])
    return cells


def _joined(array: NDArray[Any], spans: Sequence[slice]) -> NDArray[Any]:
    return np.concatenate([array[span] for span in spans])
