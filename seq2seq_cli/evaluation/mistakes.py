"""An evaluation's failures, as a spreadsheet."""

import csv
import io
from collections.abc import Iterable

from seq2seq_cli.evaluation.result import Example
from seq2seq_cli.text.display import inert, printable

_HEADING = ("prompt", "expected", "outcome", "confidence", "best reply", "nearest question")


def worst_first(examples: Iterable[Example]) -> list[Example]:
    """A confident wrong reply does the most harm, and a decline the least."""
    failures = (example for example in examples if not example.is_right)
    return sorted(failures, key=lambda example: (example.declined, -example.confidence))


def mistakes_csv(examples: Iterable[Example]) -> bytes:
    sheet = io.StringIO()
    writer = csv.writer(sheet)
    writer.writerow(_HEADING)
    for one in worst_first(examples):
        outcome = "declined" if one.declined else "wrong" if one.reference else "should decline"
        cells = ("\n".join(one.context), one.reference, outcome, f"{one.confidence:.3f}", one.best)
        writer.writerow(inert(printable(cell)) for cell in (*cells, one.question or ""))
    return sheet.getvalue().encode("utf-8-sig")  # Excel takes UTF-8 only with this mark
