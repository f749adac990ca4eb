"""CSV and TSV: finding the separator, and whether quotation marks are syntax or text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from seq2seq_cli.corpus.readers.findings import Findings, Note
from seq2seq_cli.corpus.readers.source import Source
from seq2seq_cli.corpus.readers.tables import table
from seq2seq_cli.corpus.readers.tables.layout import Row, has_header

_SEPARATORS = ",\t;|"
_BY_SUFFIX = {".csv": ",", ".tsv": "\t"}
_TABBED_ITEM = re.compile(r"\A(?:\d{1,3}[.)]|•)\t")  # of a list, as Word pastes it

# The module's own limit on a cell is small, and its error can't be told from bad quoting.
csv.field_size_limit(2**31 - 1)


class _Evidence(NamedTuple):
    """What speaks for a separator, weightiest first."""

    finds_header: bool
    is_usual_tab: bool  # prose has commas, but it has no tabs
    regularity: float  # the share of rows that it cuts into the commonest number of cells
    is_unlike_prose: bool  # it is a bar, or no space follows it


def recognise(source: Source) -> str | None:
    """`tsv` or `csv` if the file is a table."""
    separator, evidence = _best_separator(source)
    name = "tsv" if separator == "\t" else "csv"
    if source.suffix in _BY_SUFFIX or evidence.finds_header or evidence.is_usual_tab:
        return name
    return name if evidence.regularity == 1 and evidence.is_unlike_prose else None


def separator_in_every_line(source: Source) -> str | None:
    separator, evidence = _best_separator(source)
    return separator if evidence.regularity == 1 else None


def read_csv(source: Source) -> Findings:
    separator, _ = _best_separator(source)
    if source.is_markdown and separator == "|":
        return table.read_rows(source, _markdown_rows(source))
    return table.read_rows(source, _quoted_rows(source, separator))


def read_tsv(source: Source) -> Findings:
    if any('"' in line for line in source.lines()) and _is_quoted_like_csv(source):
        yield from table.read_rows(source, _quoted_rows(source, "\t"))
        return
    enclosed: list[Note] = []

    def plain_rows() -> Iterator[Row]:
        for place, line in source.placed_lines():
            cells = line.split("\t")
            if '"' in line and any(cell[:1] == cell[-1:] == '"' for cell in cells):
                enclosed.append(Note(place, "Rows whose quotes stay (data.format=csv drops them)"))
            yield Row(place, cells)

    yield from table.read_rows(source, plain_rows())
    yield from enclosed


def _markdown_rows(source: Source) -> Iterator[Row]:
    for place, line in source.placed_lines():
        yield Row(place, [cell.replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", line)])


def _quoted_rows(source: Source, separator: str) -> Iterator[Row]:
    lines = (f"{line}\n" for line in source.lines())
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    place = "line 1"
    try:
        for cells in reader:
            yield Row(place, cells)
            place = f"line {reader.line_num + 1}"
    except csv.Error as error:
        raise source.error(
            place,
            f"this row is not valid CSV ({error}). Close each quoted cell with a quotation mark, "
            'and write one inside it as "".',
        ) from None


def _is_quoted_like_csv(source: Source) -> bool:
    """Whether writing the parsed rows back, with the fewest quotes or all, gives the same text."""
    unmatched: list[str] = []

    def recorded_lines() -> Iterator[str]:
        for line in source.lines():
            unmatched.append(line)
            yield f"{line}\n"

    styles = {False, True}
    try:
        for cells in csv.reader(recorded_lines(), delimiter="\t", strict=True):
            written = "\n".join(unmatched)
            unmatched.clear()
            if written.strip() and ('"' in written or True in styles):
                styles = {quote_all for quote_all in styles if _write(cells, quote_all) == written}
            if not styles:
                return False
    except csv.Error:
        return False
    return True


def _write(cells: list[str], quote_all: bool) -> str:
    return "\t".join(
        '"' + cell.replace('"', '""') + '"' if quote_all or set(cell) & set('"\t\n') else cell
        for cell in cells
    )


def _best_separator(source: Source) -> tuple[str, _Evidence]:
    evidence = {separator: _weigh(source, separator) for separator in _SEPARATORS}
    best = max(evidence, key=evidence.__getitem__)
    if not evidence[best].finds_header and evidence[best].regularity <= 0.5:
        best = _BY_SUFFIX.get(source.suffix, best)  # a stray comma does not outweigh the name
    return best, evidence[best]


def _weigh(source: Source, separator: str) -> _Evidence:
    rows = list(csv.reader(source.sample, delimiter=separator))
    split_rows = [cells for cells in rows if len(cells) > 1]
    widths = Counter(map(len, split_rows))
    tabbed_lines = sum("\t" in _TABBED_ITEM.sub("", line).strip() for line in source.sample)
    return _Evidence(
        finds_header=has_header(rows, source.settings),
        is_usual_tab=separator == "\t"
        and source.suffix != ".csv"
        and tabbed_lines >= (1 if source.suffix == ".tsv" else max(1, len(source.sample) / 2)),
        regularity=max(widths.values(), default=0) / max(1, len(rows)),
        is_unlike_prose=separator == "|"
        or not any(cell[:1] == " " for cells in split_rows for cell in cells[1:]),
    )
