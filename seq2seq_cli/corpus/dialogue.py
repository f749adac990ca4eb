"""What every corpus format is read into."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

LONGEST_CONTEXT = 64  # the most turns that data.context_turns allows


class Pair(NamedTuple):
    context: tuple[str, ...]  # the turns that the encoder reads, oldest first
    reply: str

    @property
    def prompt(self) -> str:
        return self.context[-1]


class Dialogue(NamedTuple):
    """Consecutive turns, each cleaned and none empty."""

    turns: tuple[str, ...]
    replies: Sequence[int] | None = None  # the turns to learn; None for all but the first

    @property
    def reply_places(self) -> Sequence[int]:
        return range(1, len(self.turns)) if self.replies is None else self.replies

    def pairs(self, context_turns: int = 1) -> Iterator[Pair]:
        for at in self.reply_places:
            yield Pair(recent(self.turns, context_turns, before=at), self.turns[at])


def recent(turns: Sequence[str], context_turns: int, before: int) -> tuple[str, ...]:
    """The turns that the encoder reads to produce turn number `before`."""
    return tuple(turns[max(0, before - context_turns) : before])
