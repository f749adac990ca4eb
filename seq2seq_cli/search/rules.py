"""What no strategy may say: special tokens, nothing at all, half a character, or a loop."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from seq2seq_cli.search.loops import FREE_COPIES, Repeats, closes_loop
from seq2seq_cli.search.protocol import Ids, LogProbs
from seq2seq_cli.search.utf8 import BLANK, LONGEST_CHARACTER, TEXT, Utf8Machine
from seq2seq_cli.text.special import END

_LONGEST_LOOP = 200  # tokens a copy; looking further would cost the square of the length
_SURE = math.log(0.9)


class Draft(NamedTuple):
    """A reply in progress."""

    ids: tuple[int, ...] = ()
    log_prob: float = 0.0
    utf8_state: int = BLANK


@dataclass(frozen=True)
class Rules:
    pieces: Sequence[bytes]
    machine: Utf8Machine
    taught_repeats: Repeats
    max_tokens: int
    min_tokens: int = 1
    no_repeat_ngram: int = 0
    spares_sure_tokens: bool = False  # from the n-gram bar: such a repeat was taught
    whole_replies: int = 0  # how many tokens, the last, are each a reply by itself
    _barred: dict[tuple[int, ...], Ids] = field(default_factory=dict, init=False)

    def allowing(self, repeats: Sequence[tuple[tuple[int, ...], int]]) -> Rules:
        """With these repetitions too, as if they had been taught."""
        if not repeats:
            return self
        taught = self.taught_repeats
        copies = {unit: max(most, taught.get(unit, 0)) for unit, most in repeats}
        return replace(self, taught_repeats={**taught, **copies})

    def extend(self, draft: Draft, token: int, log_prob: float) -> Draft:
        state = self.machine.after.item(draft.utf8_state, token)
        return Draft((*draft.ids, token), log_prob, state)

    def apply(self, log_probs: LogProbs, drafts: Sequence[Draft]) -> None:
        """Set barred tokens to −∞. The rest keep their values, so scores stay the model's own."""
        length, first_whole = len(drafts[0].ids), len(self.pieces) - self.whole_replies
        room = max(0, min(self.max_tokens - length, LONGEST_CHARACTER))
        may_end = length >= min(self.min_tokens, self.max_tokens)
        for row, (ids, _, state) in zip(log_probs, drafts, strict=False):
            is_whole = length > 0 and ids[0] >= first_whole
            # A whole reply is long enough, and nothing comes before or after it.
            case = (state, 0, True, True) if is_whole else (state, room, may_end, length > 0)
            if (barred := self._barred.get(case)) is None:
                barred = self._barred[case] = self._list_barred(*case)
            row[barred] = -math.inf
            # Inside a character a bar could leave no way to finish it.
            if length and ids[-1] in ids[:-1] and state <= TEXT:
                row[list(self._repetitions(ids, row))] = -math.inf

    def _list_barred(self, state: int, room: int, may_end: bool, has_begun: bool) -> Ids:
        is_allowed = self.machine.fits(state, room)
        is_allowed[END] &= may_end
        if has_begun:
            is_allowed[len(self.pieces) - self.whole_replies :] = False
        return np.flatnonzero(~is_allowed)

    def _repetitions(self, ids: tuple[int, ...], log_probs: LogProbs) -> Iterator[int]:
        """The tokens that would repeat an n-gram or close a loop."""
        length, shared = len(ids), self.no_repeat_ngram - 1
        longest_loop = min(_LONGEST_LOOP, (length + 1) // (FREE_COPIES + 1))
        for period in range(1, length if shared > 0 else min(length, longest_loop + 1)):
            if ids[-1 - period] != ids[-1]:
                continue
            token = ids[-period]
            repeats_ngram = (
                shared > 0
                and ids[-shared - period : -period] == ids[-shared:]
                and not (self.spares_sure_tokens and log_probs[token] > _SURE)
            )
            if repeats_ngram or (
                period <= longest_loop
                and closes_loop(ids, period, self.taught_repeats, self.pieces)
            ):
                yield token
