"""A bot and the turns so far."""

from dataclasses import replace
from typing import TYPE_CHECKING

from seq2seq_cli.errors import UserError

if TYPE_CHECKING:
    from seq2seq_cli.bot.bot import Bot
    from seq2seq_cli.bot.reply import Reply


class Conversation:
    """Its last reply can be taken back or replaced."""

    def __init__(self, bot: Bot) -> None:
        self.bot = bot
        self.turns: list[str] = []  # the user's, the bot's, the user's, and so on
        self.replies: list[Reply] = []
        self._rejected: list[str] = []  # by `retry`, for the last prompt

    @property
    def last_reply(self) -> Reply:
        self._require_begun()
        return self.replies[-1]

    @property
    def context(self) -> list[str]:
        """The turns that the last reply answered."""
        self._require_begun()
        return self.turns[:-1]

    def reply(self, text: str, n_best: int = 1) -> Reply:
        reply = self.bot.reply([*self.turns, text], n_best)
        self.turns += [text, reply.raw]
        self.replies.append(reply)
        self._rejected.clear()
        return reply

    def retry(self) -> Reply:
        """Replace the last reply with one not yet given for its prompt."""
        self._rejected.append(self.last_reply.text)
        reply = self.bot.another_reply(self.context, avoid=set(self._rejected))
        if reply is None:
            raise UserError("The bot finds no other reply that it is sure enough of.")
        self.turns[-1], self.replies[-1] = reply.raw, reply
        return reply

    def correct(self, text: str) -> None:
        """Go on as if the bot had said `text`."""
        self.replies[-1] = replace(self.last_reply, text=text, raw=text)
        self.turns[-1] = text

    def undo(self) -> None:
        self._require_begun()
        del self.turns[-2:], self.replies[-1], self._rejected[:]

    def reset(self) -> None:
        del self.turns[:], self.replies[:], self._rejected[:]

    def _require_begun(self) -> None:
        if not self.replies:
            raise UserError("The conversation is empty. Say something first.")
