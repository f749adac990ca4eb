"""The state of one chat: a conversation whose last reply can be taken back or replaced."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from seq2seq_cli.errors import UserError

if TYPE_CHECKING:
    from seq2seq_cli.bot import Bot
    from seq2seq_cli.reply import Reply


@dataclass
class Exchange:
    prompt: str
    reply: "Reply"
    rejected: tuple[str, ...] = ()  # the replies that `retry` has turned down


@dataclass
class Session:
    bot: "Bot"
    model_file: Path
    show: Callable[["Reply"], None]
    n_best: int = 1
    exchanges: list[Exchange] = field(default_factory=list)

    @property
    def last(self) -> Exchange:
        if not self.exchanges:
            raise UserError("The conversation is empty. Say something first.")
        return self.exchanges[-1]

    @property
    def turns(self) -> list[str]:
        return [turn for one in self.exchanges for turn in (one.prompt, one.reply.raw)]

    @property
    def context(self) -> list[str]:
        """The turns that the last reply answered."""
        return [*self.turns[:-2], self.last.prompt]

    def say(self, prompt: str) -> None:
        reply = self.bot.reply([*self.turns, prompt], self.n_best)
        self.exchanges.append(Exchange(prompt, reply))
        self.show(reply)

    def retry(self) -> None:
        rejected = (*self.last.rejected, self.last.reply.text)
        reply = self.bot.another_reply(self.context, avoid=rejected)
        if reply is None:
            raise UserError("The bot finds no other reply. /teach REPLY gives it one.")
        self.exchanges[-1] = Exchange(self.last.prompt, reply, rejected)
        self.show(reply)

    def correct(self, text: str) -> None:
        """Go on as if the bot had said `text`."""
        self.last.reply = replace(self.last.reply, text=text, raw=text)
