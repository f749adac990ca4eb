"""Pairs with each different turn held once. In a talk, one pair's reply is the next's prompt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

from seq2seq_cli.corpus.dialogue import Pair


@dataclass(frozen=True)
class PairTable(Sequence[Pair]):
    """A pair is put together only when it is asked for, so a large table opens quickly."""

    texts: list[str]  # the prompts and replies in order of first use, and then any other turns
    prompts: list[int]  # places in `texts`
    replies: list[int]
    earlier: list[list[int]]  # the turns before each prompt

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> PairTable:
        if isinstance(pairs, cls):
            return pairs
        places: dict[str, int] = {}

        def place(turn: str) -> int:
            return places.setdefault(turn, len(places))

        both = [place(turn) for pair in pairs for turn in (pair.prompt, pair.reply)]
        earlier = [list(map(place, context[:-1])) for context, _ in pairs]
        return cls(list(places), both[0::2], both[1::2], earlier)

    def __len__(self) -> int:
        return len(self.prompts)

    @overload
    def __getitem__(self, at: int) -> Pair: ...
    @overload
    def __getitem__(self, at: slice) -> list[Pair]: ...
    def __getitem__(self, at: int | slice) -> Pair | list[Pair]:
        if isinstance(at, slice):
            return [self[one] for one in range(len(self))[at]]
        context = [self.texts[place] for place in (*self.earlier[at], self.prompts[at])]
        return Pair(tuple(context), self.texts[self.replies[at]])
