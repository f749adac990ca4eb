"""What not to say again."""

from collections.abc import Callable

from seq2seq_cli.bot.model import Turns
from seq2seq_cli.text.normalize import gist, is_echo

_REMEMBERED_REPLIES = 8
RECENT_TURNS = 6


def staleness(turns: Turns) -> Callable[[str], bool]:
    """Tells whether a reply echoes a recent turn, or repeats one of the bot's own last replies."""
    said, recent = set(map(gist, turns[-2::-2][:_REMEMBERED_REPLIES])), turns[-RECENT_TURNS:]
    return lambda text: gist(text) in said or any(is_echo(text, turn) for turn in recent)
