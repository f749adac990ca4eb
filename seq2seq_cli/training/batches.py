"""The batch for each step. It depends only on seed and step, so resuming replays nothing."""

import random
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seq2seq_cli.corpus.batches import Indices, TokenTable, batches_by_rows, batches_by_tokens
from seq2seq_cli.settings.schema import Plan
from seq2seq_cli.text.names import NAME, invented, renamed
from seq2seq_cli.text.noise import mistyped, nonsense
from seq2seq_cli.text.samples import evenly
from seq2seq_cli.text.special import END
from seq2seq_cli.text.tokenizer import Tokenizer
from seq2seq_cli.training.dataset import Dataset

# In fine-tuning, new pairs are repeated until they are about this share of an epoch.
NEW_SHARE = 0.2
MOST_REPEATS = 150
LONGEST_REPLY = 4096  # tokens
_COUNTED_TOKENS = 4_000_000
_KEPT_NAMES = 0.2  # in a pair whose names are swapped
_PRIVATE_USE = 0xF0000


class Batch(NamedTuple):
    prompts: list[list[int]]
    replies: list[list[int]]


class EncodedPairs:
    """Every pair as token ids: first the corpus's, then the rehearsed ones."""

    def __init__(
        self, dataset: Dataset, tokenizer: Tokenizer, max_reply_tokens: int | None
    ) -> None:
        self.dataset = dataset
        self.tokenizer = tokenizer
        self.max_reply_tokens = max_reply_tokens or LONGEST_REPLY
        self.pairs = dataset.pairs + dataset.rehearsed
        self.prompts = TokenTable.build([pair.context for pair in self.pairs], tokenizer.prompts)
        self.replies = TokenTable.build([pair.reply for pair in self.pairs], tokenizer.replies)
        reply_lengths = np.minimum(self.replies.lengths, self.max_reply_tokens)
        self.lengths = np.maximum(self.prompts.lengths, reply_lengths)

    @property
    def repeats(self) -> int:
        """How often an epoch holds each of the corpus's own pairs."""
        balance = len(self.dataset.rehearsed) / len(self.dataset.pairs)
        return min(MOST_REPEATS, max(1, round(NEW_SHARE / (1 - NEW_SHARE) * balance)))

    def rows(self, with_split: bool) -> Indices:
        """The pairs of one epoch."""
        own = len(self.dataset.pairs)
        new = np.arange(own) if with_split else np.array(self.dataset.train)
        return np.concatenate([np.tile(new, self.repeats), np.arange(own, len(self.pairs))])

    @cached_property
    def reply_sample(self) -> NDArray[np.int32]:
        """Replies from outside the held-out split, laid end to end: all, or enough to count on."""
        stride = 1 + len(self.replies.ids) // _COUNTED_TOKENS
        is_taken = np.zeros(len(self.pairs), bool)
        is_taken[self.rows(with_split=False)[::stride]] = True
        ids: NDArray[np.int32] = self.replies.ids[np.repeat(is_taken, self.replies.lengths)]
        return ids

    def token_counts(self) -> NDArray[np.float64]:
        """How often each token occurs in that sample, plus one."""
        size = len(self.tokenizer.vocabulary)
        return np.bincount(self.reply_sample, minlength=size).astype(np.float64) + 1

    def cuts(self) -> Iterator[str]:
        for side, kept, is_cut in (
            ("prompt", "end", self.prompts.lengths >= self.tokenizer.form.max_tokens),
            ("reply", "start", self.replies.lengths > self.max_reply_tokens),
        ):
            if is_cut.any():
                yield (
                    f"{is_cut.sum():,} pairs, first pair {is_cut.argmax() + 1:,}, have a {side} "
                    f"that is cut to its {kept} to fit data.max_{side}_tokens."
                )


class Batches:
    """Endless shuffled epochs over some of the pairs."""

    def __init__(self, encoded: EncodedPairs, rows: Indices, plan: Plan) -> None:
        self._encoded = encoded
        self._rows = rows
        self._plan = plan
        self._epoch, self._batches = 0, self._shuffled(0)
        self.steps_an_epoch = len(self._batches)

    def batch(self, step: int) -> Batch:
        epoch, place = divmod(step, self.steps_an_epoch)
        if epoch != self._epoch:
            self._epoch, self._batches = epoch, self._shuffled(epoch)
        rows = self._batches[place].tolist()
        rng = random.Random(f"{self._plan.seed} {step}")
        limit = self._encoded.max_reply_tokens
        prompts, replies = zip(*(self._example(row, rng) for row in rows), strict=True)
        return Batch(list(prompts), [reply[:limit] for reply in replies])

    def _shuffled(self, epoch: int) -> list[Indices]:
        rng = np.random.default_rng([self._plan.seed, epoch])
        lengths, order = self._encoded.lengths[self._rows], rng.permutation(len(self._rows))
        if tokens := self._plan.training.batch_tokens:
            batches = batches_by_tokens(lengths, tokens, order)
        else:
            batches = batches_by_rows(lengths, self._plan.training.batch_size or 1, order)
        return [self._rows[batches[at]] for at in rng.permutation(len(batches))]

    def _example(self, row: int, rng: random.Random) -> tuple[list[int], list[int]]:
        training, encoded = self._plan.training, self._encoded
        tokenizer, pair, reply = encoded.tokenizer, encoded.pairs[row], encoded.replies[row]
        if rng.random() < training.empty_prompts:
            return [END], reply
        if rng.random() < training.nonsense_prompts:
            return tokenizer.prompts([[nonsense(self._words, rng)]])[0], reply

        is_mistyped = rng.random() < training.prompt_noise
        names = self._names(row, rng) if training.invented_names else {}
        if not (is_mistyped or names):
            return encoded.prompts[row], reply
        # Names wait behind stand-ins while the rest is mistyped, as they must match the reply's.
        stand_ins = {name: chr(_PRIVATE_USE + at) for at, name in enumerate(names)}
        turns = [renamed(turn, stand_ins) for turn in pair.context] if names else pair.context
        if is_mistyped:
            turns = [mistyped(turn, rng, training.word_dropout) for turn in turns]
        if names:
            restored = dict(enumerate(names.values(), _PRIVATE_USE))
            turns = [turn.translate(restored) for turn in turns]
            [reply] = tokenizer.replies([renamed(pair.reply, names)])
        return tokenizer.prompts([turns])[0], reply

    def _names(self, row: int, rng: random.Random) -> dict[str, str]:
        """What each name becomes. An invented one can only be copied, never recalled."""
        dataset, pair = self._encoded.dataset, self._encoded.pairs[row]
        slots = dataset.slots
        said = NAME.findall(" ".join(pair.context))
        # In a dialogue, a name that a later reply needs must not throw the replies before it.
        awaited = filter(slots.fillers.__contains__, said) if len(pair.context) > 1 else ()
        names = dict.fromkeys([*slots.names(pair), *awaited])
        # The hardest begin like a word beside them, as "tokyo" does in "to tokyo".
        parts = said if said and rng.random() < 0.5 else self._name_parts
        swapped = 1 - _KEPT_NAMES if rng.random() < self._plan.training.invented_names else 0
        if dataset.earlier and row < len(dataset.pairs) and not slots.is_framed(pair):
            swapped = 0  # a lesson that order 731 was cancelled is not about other orders
        return {
            name: invented(name, parts, rng) if rng.random() < swapped else name for name in names
        }

    @cached_property
    def _name_parts(self) -> list[str]:
        return list(dict.fromkeys(NAME.findall(" ".join(self._words)))) or ["a"]

    @cached_property
    def _words(self) -> list[str]:
        pairs = (self._encoded.pairs[row] for row in self._rows[evenly(len(self._rows), 20_000)])
        return [word[:24] for pair in pairs for word in pair.prompt.split()]
