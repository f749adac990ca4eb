"""Tables, replies and settings as plain text."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from seq2seq_cli.settings.schema import DecodingSettings
from seq2seq_cli.text.display import one_line, shortened

if TYPE_CHECKING:
    from seq2seq_cli.bot.reply import Reply


def table(
    rows: Iterable[Sequence[str]], heading: Sequence[str] = (), numbers: Iterable[int] = ()
) -> str:
    """Wrapped to fit the terminal. The columns listed in `numbers` are set to the right."""
    grid = Table(*heading, box=None, show_header=bool(heading), pad_edge=False)
    for row in rows:
        grid.add_row(*(Text(one_line(cell)) for cell in row))  # a Text is never read as markup
    for column in grid.columns:
        column.overflow = "fold"
    for at in numbers:
        grid.columns[at].justify, grid.columns[at].no_wrap = "right", True
    console = Console(color_system=None)
    with console.capture() as drawn:
        console.print(grid)
    return "\n".join(line.rstrip() for line in drawn.get().splitlines())


def candidates(reply: Reply) -> str:
    is_mixed = any(one.source == "recalled" for one in reply.candidates)
    remarks = ["nearest question"] if reply.question else ["source"] * is_mixed
    heading = ["score", "confidence", "reply", *remarks]
    rows = (
        (f"{score:.2f}", f"{confidence:.0%}", shortened(text, 200), question or source)
        for text, score, confidence, question, source in reply.candidates
    )
    return table((row[: len(heading)] for row in rows), heading, numbers=[0, 1])


def tokens(labels: Sequence[str]) -> str:
    return f"{len(labels)} tokens: {'│'.join(map(one_line, labels))}"


def token_label(token: str) -> str:
    """A token standing alone, where a bare space could not be seen."""
    return one_line(token).strip() or "␣"


def settings(decoding: DecodingSettings, keys: Iterable[str]) -> str:
    values = ((key, getattr(decoding, key)) for key in keys)
    return table((key, "unset" if value is None else str(value)) for key, value in values)
