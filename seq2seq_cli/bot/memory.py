"""The taught examples, and how strongly a prompt points to each of their topics."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seq2seq_cli.bot.threads import one_thread
from seq2seq_cli.bot.topics import Topics
from seq2seq_cli.checkpoint.container import Arrays
from seq2seq_cli.parallel import built_once
from seq2seq_cli.text.embedder import Embedder, Vectors
from seq2seq_cli.text.word_index import WordIndex

_NEIGHBOURS = 64
_MANY_WORDINGS = 20  # for each topic


class _Kernel(NamedTuple):
    sharpness: float
    ridge: float

    def __call__(self, similarity: Vectors) -> Vectors:
        """0 for unrelated texts, or a bot with few answers would lean to them whatever it heard."""
        values: Vectors = np.expm1(self.sharpness * similarity) / math.expm1(self.sharpness)
        return values


class Match(NamedTuple):
    topic: int
    score: float  # near 1 where the examples round the prompt all belong to this topic
    evidence: float  # that the prompt is about it at all: the score, and the nearest similarity
    question: int  # the row of the topic's nearest question


class Memory:
    """Kernel ridge regression over a prompt's nearest examples, solved afresh for each prompt.

    Nothing is fitted beforehand, so it takes any number of examples, and a new one at once.
    """

    def __init__(self, topics: Topics, embedder: Embedder | None, parts: Arrays) -> None:
        self.topics, self.embedder, self.parts = topics, embedder, parts
        # Where the examples lie thick, a smoother fit draws the borders between topics better.
        is_thick = embedder and len(topics.rows) >= _MANY_WORDINGS * len(topics.answers)
        self._kernel = _Kernel(1.5, 0.05) if is_thick else _Kernel(2.5, 0.2)
        self.lender: Memory | None = None  # a fuller one, whose questions need no embedding again
        # Of a similarity; the embedder's cosine is the rest.
        self.spelling_share = float(parts["spelling_share"]) if embedder else 1.0

    @built_once
    def _vectors(self) -> Vectors | None:
        return self.parts["vectors"].astype(np.float32) if self.embedder else None

    @built_once
    def words(self) -> WordIndex:
        return WordIndex(self.topics.texts)

    @classmethod
    def build(
        cls,
        topics: Topics,
        embedder: Embedder | None,
        spelling_share: float = 1.0,
        earlier: Memory | None = None,
        on_progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> Memory:
        """An `earlier` memory with the same embedder lends its vectors, unless far smaller."""
        if embedder is None:
            return cls(topics, None, {})
        known: dict[str, NDArray[Any]] = {}
        if earlier and 4 * len(earlier.topics.texts) >= len(topics.texts):
            known = dict(zip(earlier.topics.texts, earlier.parts["vectors"], strict=True))
            token_weights = earlier.parts["token_weights"]
        else:
            token_weights = embedder.token_weights(topics.texts)
        new = [text for text in dict.fromkeys(topics.texts) if text not in known]
        embedded = embedder.embed(new, token_weights, lambda done: on_progress(done, len(new)))
        known.update(zip(new, embedded.astype(np.float16), strict=True))
        vectors = np.stack([known[text] for text in topics.texts])
        parts = {"vectors": vectors, "token_weights": token_weights}
        return cls(topics, embedder, parts | {"spelling_share": np.array(spelling_share)})

    def search(self, prompts: Sequence[str]) -> list[list[Match]]:
        embedded = zip(prompts, self.embed(prompts), strict=True)
        return [self.matches(self.similarities(*both)) for both in embedded]

    def embed(self, prompts: Sequence[str]) -> Sequence[Vectors | None]:
        if self.embedder is None:
            return [None] * len(prompts)
        known = self.lender or self
        rows, stored = known.topics.rows, known.parts["vectors"]
        new = [prompt for prompt in dict.fromkeys(prompts) if prompt not in rows]
        fresh = dict(zip(new, self.embedder.embed(new, self.parts["token_weights"]), strict=True))
        return [stored[rows[p]].astype(np.float32) if p in rows else fresh[p] for p in prompts]

    def similarities(self, prompt: str, vector: Vectors | None) -> Vectors:
        """Of a prompt to each example."""
        spelling = self.words.similarities(prompt)
        if self._vectors is None or vector is None:
            return spelling
        # Unlike @, einsum starts no threads, which cost more than they save on a busy machine.
        return self._mixed(np.einsum("ij,j->i", self._vectors, vector), spelling)

    def matches(self, similarities: Vectors) -> list[Match]:
        """The topics round a prompt, the best first. An example at −∞ is left out."""
        count = min(_NEIGHBOURS, len(similarities))
        near = np.argpartition(similarities, -count)[-count:]
        near = near[np.lexsort((near, -similarities[near]))]
        near = near[np.isfinite(similarities[near])]
        if not len(near):
            return []
        with one_thread():
            among = self.words.among(near.tolist())
            if self._vectors is not None:
                among = self._mixed((vectors := self._vectors[near]) @ vectors.T, among)
            ridged = self._kernel(among) + self._kernel.ridge * np.eye(len(near), dtype=np.float32)
            weights = np.linalg.solve(ridged, self._kernel(similarities[near]))

        scores: dict[int, float] = defaultdict(float)
        rows: dict[int, list[int]] = defaultdict(list)
        for row, weight in zip(near.tolist(), weights.tolist(), strict=True):
            for topic in self.topics.topics_at[row]:
                scores[topic] += weight
                rows[topic].append(row)
        found = []
        for topic, score in scores.items():
            evidence = 0.75 * score + 0.25 * similarities.item(rows[topic][0])
            questions = (row for row in rows[topic] if row < len(self.topics.rows))
            found.append(
                Match(topic, score, evidence, next(questions, self.topics.rows_of[topic][0]))
            )
        return sorted(found, key=lambda match: -match.score)

    def _mixed(self, meaning: Vectors, spelling: Vectors) -> Vectors:
        mixed: Vectors = (1 - self.spelling_share) * meaning + self.spelling_share * spelling
        return mixed
