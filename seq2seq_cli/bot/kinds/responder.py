"""What a kind of bot must provide."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from seq2seq_cli.bot.model import Model, Turns
from seq2seq_cli.bot.reply import Source
from seq2seq_cli.settings.schema import DecodingSettings, Strategy
from seq2seq_cli.text.normalize import clean

MOST_VARIANTS = 5  # a prompt with more different replies than this does not settle its reply


class Proposal(NamedTuple):
    text: str  # as the corpus would write it
    score: float
    confidence: float
    ids: Sequence[int] = ()  # the decoder's tokens, if it wrote the text
    question: str | None = None  # the nearest taught question, if that is how it was found
    is_taught: bool = False  # for this very prompt
    source: Source = "written"


class Responder(ABC):
    usual_strategy: Strategy
    suggestions = 0  # how many taught questions it may offer when it declines

    def __init__(self, model: Model, decoding: DecodingSettings) -> None:
        self.model, self.decoding = model, decoding
        self.strategy = self.usual_strategy if decoding.strategy == "auto" else decoding.strategy

    @property
    def minds_history(self) -> bool:
        """Whether earlier turns can change a reply."""
        return self.model.tokenizer.form.turns > 1

    @property
    def recalls(self) -> bool:
        """Whether its replies draw on the memory."""
        return self.model.checkpoint.has_memory

    def is_cut(self, turns: Turns) -> bool:
        """Whether only the end of the prompt is read."""
        return self.model.tokenizer.is_cut(clean(turns[-1]))

    @abstractmethod
    def propose(self, conversations: Sequence[Turns], count: int) -> list[list[Proposal]]:
        """For each conversation, up to `count` replies, the best first."""

    @abstractmethod
    def explore(self, turns: Turns, count: int) -> list[Proposal]:
        """Like `propose`, but searching as widely as it takes to find `count`."""
