"""A conversation bot's memory: the corpus's real replies, and what speaks for each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seq2seq_cli.bot.recall.scorer import Scorer
from seq2seq_cli.bot.threads import one_thread
from seq2seq_cli.checkpoint.container import Arrays, in_group
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.corpus.pair_table import PairTable
from seq2seq_cli.text.embedder import Embedder, Vectors
from seq2seq_cli.text.normalize import words
from seq2seq_cli.text.phrases import phrases, places
from seq2seq_cli.text.turn_vectors import TurnVectors, as_floats

_FOUND_PAIRS = 96
_BY_WORDS = 0.35  # of two prompts' likeness; the rest is their cosine
_SHARPNESS = 8  # how much more the most alike prompts count
_NEARLY = 4  # the power of a cosine that leaves only nearly equal replies
_THE_SAME, _MANY = 0.7, 20  # a likeness of prompts, and a number of those
_WELL_KNOWN = 10  # times said; were more to count, "Thank you." would crowd out the rest
_PROMPTS_AT_ONCE = 128
# A first pass over every pair adds these shares of two cosines to the codes' product.
_BY_REPLY, _BY_PROMPT = 6, 13
_BY_EARLIER_TURN = 0.25  # its weight, beside the prompt's
_LEADING_AXES = 128  # of an embedder's vectors; the first pass is bound by the bytes that it reads
_NEW = -1  # the row of a text that is not remembered

Rows = NDArray[np.int64]


class Texts(NamedTuple):
    """The different turns of some pairs, and each pair's places among them."""

    rows: dict[str, int]
    prompts: Rows
    replies: Rows
    earlier: Rows  # the turn before the prompt; −1 if no pair has that

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> Texts:
        table = PairTable.of(pairs)
        prompts, replies = np.array(table.prompts), np.array(table.replies)
        count = max(prompts.max(), replies.max()) + 1
        earlier = np.array([turns[-1] if turns else -1 for turns in table.earlier])
        rows = dict(zip(table.texts, range(count), strict=False))
        return cls(rows, prompts, replies, np.where(earlier < count, earlier, -1))


class Found(NamedTuple):
    """A prompt, and the remembered pairs that bear on it."""

    vectors: Vectors  # of the prompt, and of the turn before it or zeros
    code: Vectors
    replies: list[str]
    reply_vectors: Vectors
    likeness: Vectors  # of each pair's prompt to this one


class Evidence(NamedTuple):
    """For each of some replies, be they remembered or new."""

    fit: Vectors  # the scorer's logit
    precedent: Vectors  # how like ours is a prompt that got this reply, or nearly this one
    consensus: Vectors  # its likeness to the replies that the most alike prompts got
    familiarity: Vectors  # the log of how often it was said
    overlap: Vectors  # its cosine to the prompt
    vagueness: float  # of the prompt, from 0 to 1: the corpus has "OK" often, and with any reply


class Recall:
    """Its `parts` are those of a model file: see docs/checkpoint-format.md."""

    def __init__(self, examples: Sequence[Pair], embedder: Embedder | None, parts: Arrays) -> None:
        self._examples, self._parts = examples, parts
        self.texts = Texts.of(examples)
        self.turn_vectors = TurnVectors(embedder, in_group("turns", parts))
        self._scorer = Scorer(in_group("scorer", parts))
        self._key_width = _LEADING_AXES if embedder else None
        self._codes = parts["codes"].astype(np.float32)
        self._topics = as_floats(parts["vectors"][:, : self._key_width])
        self._counts = np.bincount(self.texts.replies, minlength=len(self.texts.rows))

    def search(self, contexts: Sequence[Sequence[str]]) -> list[Found]:
        found: list[Found] = []
        for at in range(0, len(contexts), _PROMPTS_AT_ONCE):
            batch = contexts[at : at + _PROMPTS_AT_ONCE]
            prompts = [turns[-1] for turns in batch]
            last = self.vectors(prompts)
            earlier = np.zeros_like(last)
            longer = [row for row, turns in enumerate(batch) if len(turns) > 1]
            earlier[longer] = self.vectors([batch[row][-2] for row in longer])
            with one_thread():
                codes = self._scorer.code("prompt", last, self._wordings(prompts))
                topics = (last + _BY_EARLIER_TURN * earlier)[:, : self._key_width]
                by_code, by_topic = codes @ self._codes.T, topics @ self._topics.T
            scores = map(self._first_pass, by_code, by_topic, strict=True)
            found += map(
                self._found, prompts, np.stack([last, earlier], axis=1), codes, scores, strict=True
            )
        return found

    def evidence(self, found: Found, replies: Sequence[str], vectors: Vectors) -> Evidence:
        rows = self._rows(replies)
        with one_thread():
            codes = self._reply_codes(replies, rows, vectors)
            cosines, earlier_cosines = found.vectors @ vectors.T
            to_found = (vectors @ found.reply_vectors.T).clip(0, 1)
        counts = np.where(rows == _NEW, 0, self._counts[rows])
        votes = np.exp(_SHARPNESS * found.likeness)
        return Evidence(
            fit=self._scorer.fit(codes @ found.code, cosines, earlier_cosines),
            precedent=(to_found**_NEARLY * found.likeness**2).max(axis=1).clip(max=1),
            consensus=(to_found * votes).sum(axis=1) / votes.sum(),
            familiarity=np.log(counts.clip(1, _WELL_KNOWN), dtype=np.float32),
            overlap=cosines,
            vagueness=min(1.0, np.count_nonzero(found.likeness > _THE_SAME) / _MANY),
        )

    def vectors(self, texts: Sequence[str]) -> Vectors:
        return as_floats(self._stored_vectors(texts, self._rows(texts)))

    def parts_for(self, examples: Sequence[Pair]) -> Arrays:
        """Those of a memory of other examples. Only the new texts are read."""
        texts = list(Texts.of(examples).rows)
        vectors = self._stored_vectors(texts, rows := self._rows(texts))
        codes = self._reply_codes(texts, rows, as_floats(vectors))
        return {**self._parts, "vectors": vectors, "codes": codes.astype(np.float16)}

    def _rows(self, texts: Sequence[str]) -> Rows:
        return np.array([self.texts.rows.get(text, _NEW) for text in texts], np.int64)

    def _stored_vectors(self, texts: Sequence[str], rows: Rows) -> NDArray[np.int8]:
        vectors: NDArray[np.int8] = self._parts["vectors"][rows]
        if new := np.flatnonzero(rows == _NEW).tolist():
            vectors[new] = self.turn_vectors([texts[at] for at in new])
        return vectors

    def _reply_codes(self, texts: Sequence[str], rows: Rows, vectors: Vectors) -> Vectors:
        codes: Vectors = self._codes[rows]
        if new := np.flatnonzero(rows == _NEW).tolist():
            wordings = self._wordings([texts[at] for at in new])
            codes[new] = self._scorer.code("reply", vectors[new], wordings)
        return codes

    def _first_pass(self, by_code: Vectors, by_topic: Vectors) -> Vectors:
        """From scores for every turn, one for every pair."""
        as_reply = (by_code + _BY_REPLY * by_topic).take(self.texts.replies)
        return as_reply + _BY_PROMPT * by_topic.take(self.texts.prompts)

    def _found(self, prompt: str, vectors: Vectors, code: Vectors, scores: Vectors) -> Found:
        count = min(_FOUND_PAIRS, len(scores))
        best = np.sort(np.argpartition(scores, -count)[-count:])
        pairs, stored = [self._examples[at] for at in best], self._parts["vectors"]
        ours = set(words(prompt))
        theirs = (set(words(pair.prompt)) for pair in pairs)
        shared = np.array([2 * len(ours & x) / max(1, len(ours) + len(x)) for x in theirs])
        in_meaning = (as_floats(stored[self.texts.prompts[best]]) @ vectors[0]).clip(min=0)
        likeness = ((1 - _BY_WORDS) * in_meaning + _BY_WORDS * shared).astype(np.float32)
        if vectors[1].any():  # "Yes" is like any other "Yes", so what came before must tell
            rows = self.texts.earlier[best]
            before = (as_floats(stored[rows]) @ vectors[1]).clip(min=0) * (rows >= 0)
            likeness *= 1 - _BY_EARLIER_TURN * (1 - before)
        reply_vectors = as_floats(stored[self.texts.replies[best]])
        return Found(vectors, code, [pair.reply for pair in pairs], reply_vectors, likeness)

    def _wordings(self, texts: Sequence[str]) -> Vectors:
        rows = places(phrases(texts), self._parts["phrases"])
        sizes = np.count_nonzero(rows, axis=1, keepdims=True) + np.float32(1)
        return np.asarray(self._scorer.weights["table"][rows].sum(axis=1) / sizes**0.5, np.float32)
