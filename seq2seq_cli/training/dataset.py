"""The pairs that a run learns from and is measured on."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seq2seq_cli.bot.corrections import merged, standing
from seq2seq_cli.checkpoint.schema import Correction
from seq2seq_cli.corpus.dialogue import Dialogue, Pair
from seq2seq_cli.corpus.loader import Corpus, load_corpus
from seq2seq_cli.corpus.split import FEWEST_HELD_OUT, Hashes, held_out_size, pair_hashes, split
from seq2seq_cli.settings.schema import DataSettings
from seq2seq_cli.text.display import shortened
from seq2seq_cli.text.normalize import context_key
from seq2seq_cli.training.progress import Observer
from seq2seq_cli.training.slots import Slots

MOST_REHEARSED = 20_000
_NO_HASHES = np.empty(0, np.int64)


@dataclass(frozen=True)
class Dataset:
    pairs: list[Pair]  # all of data.train
    hashes: Hashes  # of `pairs`
    train: list[int]  # places in `pairs`: those outside our own split
    held_out: list[Pair]  # data.valid, or our own split
    earlier: list[Pair]  # in fine-tuning, the earlier model's examples that still stand
    already_learnt: list[int]  # places kept out of the split, as the earlier model knows them
    seed: int
    fallback: str | None = None  # the corpus's own
    has_long_dialogues: bool = False
    corrections: Sequence[Correction] = ()  # those that are among `pairs`
    holds_out_names: bool = False

    @property
    def is_split(self) -> bool:
        return len(self.train) < len(self.pairs)

    @cached_property
    def rehearsed(self) -> list[Pair]:
        """The earlier pairs that are mixed into training."""
        order = np.random.default_rng(self.seed).permutation(len(self.earlier))
        return [self.earlier[at] for at in order[: max(MOST_REHEARSED, len(self.pairs))]]

    @cached_property
    def has_few_replies(self) -> bool:
        """Many wordings for each reply, as in a list of questions and answers."""
        pairs = self.pairs + self.rehearsed
        return 3 * len({pair.reply for pair in pairs}) <= len({pair.prompt for pair in pairs})

    @cached_property
    def slots(self) -> Slots:
        return Slots(self.pairs + self.rehearsed)

    def holding_out_names(self) -> Dataset:
        """With a split whose names occur nowhere in training, so that it tests copying."""
        if self.held_out and not self.is_split:  # data.valid
            return self
        holders = defaultdict(set)
        for at, pair in enumerate(self.pairs if self.slots.fillers else ()):
            for name in self.slots.filled(pair):
                holders[name].add(at)
        held = set(range(len(self.pairs))).difference(self.train, *holders.values())
        nameless, wanted = len(held), len(held) // 4 + held_out_size(len(self.pairs))
        lessons = {one.pair for one in self.corrections}
        for name in np.random.default_rng(self.seed).permutation(sorted(holders)):
            fits = len(held) < wanted and len(held | holders[name]) <= 2 * wanted
            if fits and lessons.isdisjoint(self.pairs[at] for at in holders[name]):
                held |= holders[name]
        if len(held) == nameless or len(held) < FEWEST_HELD_OUT:
            return self
        train = [at for at in range(len(self.pairs)) if at not in held]
        held_out = [self.pairs[at] for at in sorted(held)]
        return replace(self, train=train, held_out=held_out, holds_out_names=True)

    def unsplit(self) -> Dataset:
        """With no split of our own."""
        if not self.is_split:
            return self
        places = list(range(len(self.pairs)))
        learnt = self.already_learnt + np.delete(places, self.train).tolist()
        return replace(self, train=places, held_out=[], already_learnt=learnt)

    @cached_property
    def digest(self) -> str:
        """Changes if any pair does."""
        digest = hashlib.sha256()
        for part in (self.pairs, self.held_out, self.rehearsed):
            for start in range(0, len(part), 10_000):
                turns = (t for pair in part[start : start + 10_000] for t in (*pair[0], pair[1]))
                digest.update("\0".join(turns).encode() + b"\1")
        return digest.hexdigest()


class Past(NamedTuple):
    """What a run has to go on beside its corpus."""

    earlier: Sequence[Pair] = ()  # in fine-tuning, the earlier model's examples
    corrections: Sequence[Correction] = ()
    trained: Hashes = _NO_HASHES  # the earlier model's
    already_learnt: list[int] | None = None  # on resuming, as first worked out from those


def read_dataset(data: DataSettings, seed: int, past: Past, observer: Observer) -> Dataset:
    corpus = _read(data.train, data, observer)
    corrections = _standing(past.corrections, corpus, data, observer)
    if lessons := [one.pair for one in corrections]:
        corpus.dialogues = _corrected(corpus.dialogues, lessons, data.context_turns)
    pairs = corpus.pairs(data.context_turns)
    hashes = pair_hashes(pairs)
    held = [] if data.valid else split(corpus.dialogues, hashes, seed)
    if (already_learnt := past.already_learnt) is None:
        is_known = np.isin(hashes[held], np.concatenate([past.trained, pair_hashes(lessons)]))
        already_learnt = list(compress(held, is_known))
    held = np.setdiff1d(held, already_learnt).astype(int).tolist()
    train = np.delete(np.arange(len(pairs)), held).tolist()

    held_out = [pairs[at] for at in held]
    if data.valid:
        held_out = _read(data.valid, data, observer).pairs(data.context_turns)
        if repeats := int(np.isin(pair_hashes(held_out), hashes).sum()):
            observer.note(
                f"{repeats:,} of data.valid's {len(held_out):,} pairs are also in data.train, "
                "so they do not count as held out."
            )
    elif held:
        observer.detail(
            f"Split with seed {seed}: {len(train):,} to train on, {len(held):,} held out."
        )
    else:
        observer.detail("Too few new, distinct pairs to hold any out.")

    retaught = {context_key(pair.context) for pair in pairs} if past.earlier else set()
    kept = [pair for pair in past.earlier if context_key(pair.context) not in retaught]
    if kept:
        observer.note(f"Keeping the {len(kept):,} pairs that the earlier model was taught.")
    is_long = 2 * len(corpus.dialogues) < len(pairs)
    return Dataset(
        pairs,
        hashes,
        train,
        held_out,
        kept,
        already_learnt,
        seed,
        corpus.fallback,
        is_long,
        corrections,
    )


def _standing(
    corrections: Sequence[Correction], corpus: Corpus, data: DataSettings, observer: Observer
) -> list[Correction]:
    if not corrections:
        return []
    kept = standing(corrections, corpus.pairs(data.context_turns))
    if kept:
        observer.note(f"Keeping the replies that were taught in the chat: {len(kept):,}.")
    stands = {one.pair for one in kept}
    for pair, _ in merged(corrections):
        if pair not in stands:
            observer.note(
                f"The corpus has a newer answer to “{shortened(pair.prompt, 60)}”, "
                "which takes the place of the one taught in the chat."
            )
    return kept


def _corrected(
    dialogues: Sequence[Dialogue], corrections: Sequence[Pair], context_turns: int
) -> list[Dialogue]:
    retaught = {context_key(pair.context[-context_turns:]) for pair in corrections}
    kept = []
    for dialogue in dialogues:
        placed = zip(dialogue.reply_places, dialogue.pairs(context_turns), strict=True)
        if left := [at for at, pair in placed if context_key(pair.context) not in retaught]:
            kept.append(Dialogue(dialogue.turns, left))
    return kept + [Dialogue((*context, reply), [len(context)]) for context, reply in corrections]


def _read(paths: Sequence[Path], data: DataSettings, observer: Observer) -> Corpus:
    corpus = load_corpus(paths, data)
    names = ", ".join(path.name for path in paths)
    replies = len({one.turns[at] for one in corpus.dialogues for at in one.reply_places})
    observer.note(
        f"Read {corpus.pair_count:,} pairs with {replies:,} different replies from {names} "
        f"(format: {corpus.format})."
    )
    for notice in corpus.notices():
        observer.note(notice)
    return corpus
