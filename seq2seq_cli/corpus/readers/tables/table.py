"""Rows of cells, from text or from a spreadsheet, read as pairs or as the turns of a chat."""

import re
from collections.abc import Iterable
from itertools import chain, dropwhile, islice

from seq2seq_cli.corpus.readers import chat
from seq2seq_cli.corpus.readers.chat import Message
from seq2seq_cli.corpus.readers.columns import PairColumns, TurnColumns, with_subjects
from seq2seq_cli.corpus.readers.findings import Findings, Note, RawPair
from seq2seq_cli.corpus.readers.source import Source
from seq2seq_cli.corpus.readers.tables.layout import Row, find_layout
from seq2seq_cli.corpus.readers.times import whole_stamp

_SAMPLE_ROWS = 200
_COLUMNS_NAMED = 12
_RULE = re.compile(r" *+([-=#*_]{3,})? *")
_UNDERLINE = re.compile(rf"{_RULE.pattern}| *+:?-+:? *")  # a cell of Markdown's |---|---|


def read_rows(source: Source, all_rows: Iterable[Row]) -> Findings:
    not_blank_lines = (row for row in all_rows if len(row.cells) > 1 or row.filled)
    rows = dropwhile(lambda row: not row.filled, not_blank_lines)
    top = list(islice(rows, _SAMPLE_ROWS))
    sample = [row for row in top if row.filled]
    if not sample:
        return
    columns, width, header, doubtful = find_layout(source, sample)
    if doubtful:
        yield Note(doubtful.place, "Rows read as a pair that may be a header (name its columns)")
    if header:
        titles = sample[: sample.index(header)]
        yield from (Note(title.place, "Rows skipped above the header") for title in titles)
        del top[: top.index(header) + 1]
        yield from _unread_columns(header, columns)
    rule = _UNDERLINE if header else _RULE
    messages = []
    for row in chain(top, rows):
        place, cells = row
        if len(cells) > width and "".join(cells[width:]).strip():
            yield Note(place, "Rows skipped for extra cells (quote text that holds the separator)")
        elif header and cells == header.cells:
            yield Note(place, "Repeats of the header skipped")
        elif all(map(rule.fullmatch, cells)) and row.filled:
            continue
        elif isinstance(columns, PairColumns):
            yield from _pairs(row, columns)
        elif row.filled and len(cells) <= max(at or 0 for at in columns):
            yield Note(place, "Rows skipped for missing cells")
        elif row.filled:
            messages.append(_message(row, columns))
    yield from chat.read(source, messages)


def _unread_columns(header: Row, columns: PairColumns | TurnColumns) -> Findings:
    read = {at for field in columns for at in (field if isinstance(field, tuple) else [field])}
    names = [header.cells[at].strip() for at in header.filled if at not in read]
    listed = ", ".join(names[:_COLUMNS_NAMED]) + (", ..." if names[_COLUMNS_NAMED:] else "")
    yield from [Note(header.place, f"Columns not read ({listed})")] * len(names)


def _pairs(row: Row, columns: PairColumns) -> Findings:
    prompt, reply = row.cell(columns.prompt), row.cell(columns.reply)
    if columns.subjects:
        prompt = with_subjects(prompt, _filled(row, columns.subjects))
    yield RawPair(row.place, prompt, reply)
    if columns.wordings:
        yield from (RawPair(row.place, one, reply) for one in _filled(row, columns.wordings))


def _message(row: Row, columns: TurnColumns) -> Message:
    speaker = None if columns.speaker is None else row.cell(columns.speaker)
    text, stamp, conversation, time = map(row.cell, columns[1:])
    return Message(row.place, speaker, text, whole_stamp(stamp, time), conversation)


def _filled(row: Row, columns: tuple[int, ...]) -> list[str]:
    # No more columns than the row has cells: a short row under a wide header must stay cheap.
    return list(filter(str.strip, map(row.cell, columns[: len(row.cells)])))
