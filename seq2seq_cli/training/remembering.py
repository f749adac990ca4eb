"""Building a conversation bot's memory, within its share of the budget."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain, islice, starmap, zip_longest
from operator import add
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from seq2seq_cli.bot.recall.recall import Texts
from seq2seq_cli.checkpoint.container import Arrays, in_group, prefixed
from seq2seq_cli.checkpoint.schema import Checkpoint
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.corpus.pair_table import PairTable
from seq2seq_cli.text.embedder import Embedder
from seq2seq_cli.text.samples import evenly
from seq2seq_cli.text.turn_vectors import TurnVectors
from seq2seq_cli.training.dataset import Dataset
from seq2seq_cli.training.progress import Observer
from seq2seq_cli.training.scorer_training import NEIGHBOURS, ScorerTraining

MOST_PAIRS = 100_000
MOST_CHARACTERS = 30_000_000
_PAIRS_AT_ONCE = 500
_MOSTLY_OLD = 0.8  # of the pairs; then fine-tuning leaves the scorer as it is


class _Effort(NamedTuple):
    reading: float  # shares of the budget
    learning: float
    fitted_turns: int


_WITH_EMBEDDER, _WITHOUT = _Effort(0.45, 0.08, 1500), _Effort(0.03, 0.04, 20_000)


def memorable(dataset: Dataset, are_lessons: bool) -> list[Pair]:
    """The pairs to remember, the most needed first. Old and new ones take turns at the room."""
    lessons = _lessons(dataset, are_lessons)
    own = [] if are_lessons else [dataset.pairs[at] for at in dataset.train]
    rng = np.random.default_rng(dataset.seed)
    runs = zip_longest(_in_runs(dataset.earlier, rng), _in_runs(own, rng), fillvalue=list[Pair]())
    pairs = list(islice(chain(lessons, chain.from_iterable(starmap(add, runs))), MOST_PAIRS))
    sizes = accumulate(len(pair.reply) + sum(map(len, pair.context)) for pair in pairs)
    return pairs[: max(1, sum(size <= MOST_CHARACTERS for size in sizes))]


def with_memory(
    checkpoint: Checkpoint, dataset: Dataset, base: Checkpoint | None, observer: Observer
) -> Checkpoint:
    """Remember its examples, or as many as there is time to read."""
    settings, pairs = checkpoint.trained_with, checkpoint.examples
    embedder = Embedder(checkpoint.embedder) if checkpoint.embedder else None
    effort = _WITH_EMBEDDER if embedder else _WITHOUT
    seconds = 60 * (settings["training.max_minutes"] or math.inf)
    deadline = time.monotonic() + effort.reading * seconds

    known: dict[str, NDArray[np.int8]] = {}
    lent: Arrays = {}
    same_embedder = base and (base.embedder or None) is (checkpoint.embedder or None)
    if base and base.memory and same_embedder and dataset.earlier:
        turn_vectors = TurnVectors(embedder, in_group("turns", base.memory))
        known = dict(zip(Texts.of(base.examples).rows, base.memory["vectors"], strict=True))
        lent = base.memory if fmean(pair.reply in known for pair in pairs) > _MOSTLY_OLD else {}
    else:
        sample = pairs[evenly(len(pairs), effort.fitted_turns)]
        turn_vectors = TurnVectors.fit(embedder, [pair.reply for pair in sample])

    required = len(_lessons(dataset, settings["training.learn_every_pair"]))
    for done in range(0, len(pairs), _PAIRS_AT_ONCE):
        if done > required and time.monotonic() > deadline:
            pairs = [pair for pair in pairs if pair.prompt in known and pair.reply in known]
            break
        observer.working("Reading", done, len(pairs))
        turns = Texts.of(pairs[done : done + _PAIRS_AT_ONCE]).rows
        if new := [text for text in turns if text not in known]:
            known.update(zip(new, turn_vectors(new), strict=True))
    observer.working("Reading", 1, 1)

    texts = Texts.of(pairs := PairTable.of(pairs))
    vectors = np.stack([known[text] for text in texts.rows])
    torch.default_generator.manual_seed(settings["seed"])
    training = ScorerTraining(texts, vectors, lent)
    if not lent:
        report = partial(observer.working, "Learning which replies fit")
        training.learn(effort.learning * seconds, report)
    memory = {"vectors": vectors, **prefixed("turns", turn_vectors.parts), **training.parts()}
    return replace(checkpoint, examples=pairs, memory=memory)


def _lessons(dataset: Dataset, are_all: bool) -> list[Pair]:
    """Those that must be remembered, however long it takes."""
    return dataset.pairs if are_all else [one.pair for one in dataset.corrections]


def _in_runs(pairs: list[Pair], rng: np.random.Generator) -> Iterator[list[Pair]]:
    """Shuffled, but neighbours stay together: they share turns, which halves the reading."""
    return (pairs[at : at + NEIGHBOURS] for at in rng.permutation(range(0, len(pairs), NEIGHBOURS)))
