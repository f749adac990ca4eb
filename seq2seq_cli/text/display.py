"""Text that stays text in a terminal or a spreadsheet."""

import re
import unicodedata
from itertools import accumulate

_LINE_BREAK = re.compile("\r\n|[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")
# Control codes, and the overrides that reorder what a terminal shows.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text that a terminal shows and does not obey: control codes are spelt out."""
    return _CONTROL.sub(lambda code: ascii(code[0])[1:-1], text.replace("\r\n", "\n"))


def is_formula(cell: str) -> bool:
    """Whether a spreadsheet would run it."""
    return cell.lstrip().startswith(("=", "+", "-", "@"))


def inert(cell: str) -> str:
    """A leading apostrophe makes a spreadsheet show a cell, not run it. Some also run ＝."""
    return f"'{cell}" if is_formula(unicodedata.normalize("NFKC", cell)) else cell


def one_line(text: str) -> str:
    """Printable text for outputs of one item a line."""
    return printable(_LINE_BREAK.sub(" ", text))


def shortened(text: str, columns: int) -> str:
    """One line, at most `columns` wide on a terminal, where some characters take two."""
    from wcwidth import wcwidth  # its tables would slow every command's start

    line = one_line(text[: 8 * columns])
    ends = list(accumulate(map(wcwidth, line), initial=0))
    return line if ends[-1] <= columns else line[: sum(end < columns for end in ends) - 1] + "…"
