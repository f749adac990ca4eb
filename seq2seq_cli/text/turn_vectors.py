"""A small vector for each turn of a conversation, such that like turns get like vectors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seq2seq_cli.text.embedder import Embedder, Vectors
from seq2seq_cli.text.phrases import hashed_words, places

WIDTH = 256
_LEVELS = 127  # vectors are kept in int8


class TurnVectors:
    """The embedder's vectors on their principal axes; without one, a sketch of the rare words."""

    def __init__(self, embedder: Embedder | None, parts: Mapping[str, NDArray[Any]]) -> None:
        self._embedder, self.parts = embedder, parts

    @classmethod
    def fit(cls, embedder: Embedder | None, sample: Sequence[str]) -> TurnVectors:
        if embedder is None:
            words, counts = np.unique(
                np.append(hashed_words(sample), np.uint32(0)), return_counts=True
            )
            counts[0] = 1  # the first place stands for every unlisted word
            rarity = np.log1p(len(sample) / counts) ** 1.5
            return cls(None, {"words": words, "rarity": rarity.astype(np.float32)})
        vectors = embedder.embed(sample)
        mean = vectors.sum(axis=0) / (len(sample) + 10)  # a few turns say little about the centre
        _, axes = np.linalg.eigh((vectors - mean).T @ (vectors - mean))
        return cls(embedder, {"mean": mean, "axes": axes[:, ::-1][:, :WIDTH].copy()})

    def __call__(self, texts: Sequence[str]) -> NDArray[np.int8]:
        if self._embedder:
            vectors = (self._embedder.embed(texts) - self.parts["mean"]) @ self.parts["axes"]
        else:
            vectors = self._sketches(texts)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
        return np.asarray((vectors * _LEVELS).round(), np.int8)

    def _sketches(self, texts: Sequence[str]) -> Vectors:
        words = hashed_words(texts)
        weights = self.parts["rarity"][places(words, self.parts["words"])] * (words > 0)
        sketches = np.zeros((len(texts), WIDTH), np.float32)
        for shift in (0, 10, 20):  # in three cells each, two words seldom look the same
            bits = words >> shift
            signed = np.where(bits & WIDTH, weights, -weights)
            np.add.at(sketches, (np.arange(len(texts))[:, None], bits % WIDTH), signed)
        return sketches


def as_floats(vectors: NDArray[np.int8]) -> Vectors:
    return np.multiply(vectors, 1 / _LEVELS, dtype=np.float32)
