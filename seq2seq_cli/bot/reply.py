"""What a bot gives back."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Source = Literal["written", "recalled"]  # by the network, or word for word from the corpus


class Attention(NamedTuple):
    prompt_tokens: list[str]
    reply_tokens: list[str]
    weights: NDArray[np.float32]  # (reply tokens, prompt tokens); each row sums to 1


class Candidate(NamedTuple):
    text: str
    score: float  # what the strategy ordered it by
    confidence: float
    question: str | None = None  # in a question bot, the nearest that was taught for it
    source: Source = "written"


@dataclass(frozen=True)
class Reply:
    text: str  # with natural spacing
    raw: str  # as the corpus would write it
    confidence: float  # from 0 to 1
    candidates: list[Candidate]  # the model's own replies, best first
    is_fallback: bool
    suggestions: list[str]  # when it only just declines, the closest taught questions
    prompt_was_cut: bool
    _attend: Callable[[], Attention | None] = field(repr=False, compare=False)

    @property
    def question(self) -> str | None:
        return self.candidates[0].question

    @property
    def source(self) -> Source:
        return self.candidates[0].source

    @cached_property
    def attention(self) -> Attention | None:
        """Where the model looked for its best reply; None for a network without attention."""
        return self._attend()

    def __getstate__(self) -> dict[str, object]:
        """A pickled reply carries its attention, and not the bot that would work it out."""
        return vars(self) | {"_attend": partial(copy, self.attention)}

    def __str__(self) -> str:
        return self.text
