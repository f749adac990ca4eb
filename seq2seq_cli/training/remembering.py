"""Building a conversation bot's memory, within its share of the budget."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np
import torch
from numpy.typing import NDArray

from seq2seq_cli.bot.recall import Texts
from seq2seq_cli.checkpoint.container import Arrays, in_group, prefixed
from seq2seq_cli.checkpoint.schema import Checkpoint
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.text.embedder import Embedder
from seq2seq_cli.text.turn_vectors import TurnVectors
from seq2seq_cli.training.dataset import Dataset
from seq2seq_cli.training.progress import Observer
from seq2seq_cli.training.scorer_training import NEIGHBOURS, ScorerTraining

MOST_PAIRS = 100_000
MOST_CHARACTERS = 30_000_000
_PAIRS_AT_ONCE = 500
_SHARES = {True: (0.45, 0.08), False: (0.03, 0.04)}  # to read and to learn, by having an embedder
_FITTED_TURNS = {True: 1500, False: 20_000}


def memorable(dataset: Dataset, are_lessons: bool) -> tuple[list[Pair], int]:
    """The pairs to remember, most needed first, and how many must be, however long it takes."""
    lessons = dataset.pairs if are_lessons else [one.pair for one in dataset.corrections]
    earlier = dataset.earlier[: None if are_lessons else MOST_PAIRS // 2]
    own = [] if are_lessons else dataset.train
    # Runs of pairs share their turns, which halves the reading.
    starts = np.random.default_rng(dataset.seed).permutation(range(0, len(own), NEIGHBOURS))
    drawn = (
        at for start in starts[: MOST_PAIRS // NEIGHBOURS] for at in own[start : start + NEIGHBOURS]
    )
    pairs = [*lessons, *earlier, *(dataset.pairs[at] for at in drawn)][:MOST_PAIRS]
    sizes = accumulate(len(pair.reply) + sum(map(len, pair.context)) for pair in pairs)
    fitting = max(1, sum(size <= MOST_CHARACTERS for size in sizes))
    return pairs[:fitting], len(lessons) + len(earlier)


def with_memory(
    checkpoint: Checkpoint, required: int, base: Checkpoint | None, observer: Observer
) -> Checkpoint:
    """Remember its examples, or as many as there is time to read."""
    embedder = Embedder(checkpoint.embedder) if checkpoint.embedder else None
    seconds = 60 * (checkpoint.trained_with["training.max_minutes"] or math.inf)
    to_read, to_learn = (share * seconds for share in _SHARES[bool(embedder)])
    deadline, pairs = time.monotonic() + to_read, checkpoint.examples

    known: dict[str, NDArray[np.int8]] = {}
    lent: Arrays = {}
    if base and base.memory and (base.embedder or None) is (checkpoint.embedder or None):
        turn_vectors = TurnVectors(embedder, in_group("turns", base.memory))
        known = dict(zip(Texts.of(base.examples).rows, base.memory["vectors"], strict=True))
        lent = base.memory if len(pairs) < 1.25 * len(base.examples) else {}
    else:
        sample = pairs[:: 1 + len(pairs) // _FITTED_TURNS[bool(embedder)]]
        turn_vectors = TurnVectors.fit(embedder, [pair.reply for pair in sample])

    for done in range(0, len(pairs), _PAIRS_AT_ONCE):
        if done > required and time.monotonic() > deadline:
            pairs = pairs[:done]
            break
        observer.working("Reading", done, len(pairs))
        if new := _unread(pairs[done : done + _PAIRS_AT_ONCE], known):
            known.update(zip(new, turn_vectors(new), strict=True))
    observer.working("Reading", 1, 1)

    vectors = np.stack([known[text] for text in Texts.of(pairs).rows])
    torch.default_generator.manual_seed(checkpoint.trained_with["seed"])
    training = ScorerTraining(pairs, vectors, lent)
    if not lent:
        training.learn(to_learn, partial(observer.working, "Learning which replies fit"))
    memory = {"vectors": vectors, **prefixed("turns", turn_vectors.parts), **training.parts()}
    return replace(checkpoint, examples=pairs, memory=memory)


def _unread(pairs: Sequence[Pair], known: dict[str, NDArray[np.int8]]) -> list[str]:
    return [text for text in Texts.of(pairs).rows if text not in known]
