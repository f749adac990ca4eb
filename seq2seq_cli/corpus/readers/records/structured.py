"""Finding a file's records, and handing each to the reader for its shape."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from seq2seq_cli.corpus.readers.findings import Findings, Format, Note
from seq2seq_cli.corpus.readers.limits import MAX_NESTING
from seq2seq_cli.corpus.readers.records import (
    convokit,
    exports,
    keyed_pairs,
    mapping,
    messages,
    parquet,
)
from seq2seq_cli.corpus.readers.records.documents import (
    TOO_DEEP,
    Documents,
    json_documents,
    yaml_documents,
)
from seq2seq_cli.corpus.readers.records.record import LONGEST_SHOWN_KEY, Record
from seq2seq_cli.corpus.readers.source import FORMAT_BY_SUFFIX, NotACorpus, Source
from seq2seq_cli.corpus.readers.splits import require_one_split


class Shape(NamedTuple):
    fits: Callable[[Record], bool]
    read: Callable[[Iterable[Record]], Findings]


# A record has the first shape that fits it.
SHAPES = {
    "convokit": Shape(convokit.fits, convokit.read),
    "chat": Shape(exports.fits, exports.read),
    "sharegpt": Shape(messages.fits_sharegpt, messages.read_messages),
    "messages": Shape(messages.fits_messages, messages.read_messages),
    "intents": Shape(keyed_pairs.fits_intent, keyed_pairs.read),
    "records": Shape(keyed_pairs.fits, keyed_pairs.read),
    "turns": Shape(messages.fits_turns, messages.read_turns),
    "mapping": Shape(mapping.fits, mapping.read),
}
SYNTAXES = {
    "json": json_documents,
    "jsonl": json_documents,
    "yaml": yaml_documents,
    "parquet": parquet.rows,
}
_DIALOGFLOW_KEYS = {"name", "contexts", "responses"}


def read(source: Source) -> Findings:
    asked = source.settings.format
    shapes = {asked: SHAPES[asked]} if asked in SHAPES else SHAPES
    shaped_records = (
        shaped
        for place, value in _documents(source)
        for shaped in _records(Record(source, place, value), shapes, depth=0)
    )
    first_misfit, has_fit = None, False
    for name, run in groupby(shaped_records, itemgetter(0)):
        records = map(itemgetter(1), run)
        if name:
            has_fit = True
            yield Format(name)
            yield from shapes[name].read(records)
            continue
        for record in records:
            first_misfit = first_misfit or record
            yield Note(record.place, "Entries skipped for having no known keys")
    if first_misfit and not has_fit:
        raise _unrecognised(first_misfit)


def _documents(source: Source) -> Documents:
    """The settings tell the syntax, or else the file's name, or else its first character."""
    asked = source.settings.format
    syntax = asked if asked in SYNTAXES else FORMAT_BY_SUFFIX.get(source.suffix, "")
    if syntax not in SYNTAXES:
        syntax = "json" if source.start().startswith(("{", "[")) else "yaml"
    return SYNTAXES[syntax](source)


def _records(
    record: Record, shapes: dict[str, Shape], depth: int
) -> Iterator[tuple[str | None, Record]]:
    """The record with the name of its shape; or, if it only wraps others, those."""
    if depth > MAX_NESTING:
        raise record.source.error("", TOO_DEEP)
    if record.fields.keys() >= _DIALOGFLOW_KEYS:
        raise NotACorpus(
            f"{record.source.path}: a Dialogflow intent holds only replies; its prompts are in its "
            "_usersays_ file. Copy both into intents with the keys patterns and responses."
        )
    for name, shape in shapes.items():
        if shape.fits(record):
            yield name, record
            return
    parts = _parts(record)
    if not parts:
        yield None, record
    for part in parts:
        yield from _records(part, shapes, depth + 1)


def _parts(record: Record) -> list[Record]:
    if isinstance(record.value, list):
        return record.items(record.value)
    wrapped = {key: value for key, value in record.fields.items() if _may_hold_records(value)}
    require_one_split(
        record.source.locate(record.place),
        [key for key, value in wrapped.items() if isinstance(value, list)],
    )
    return list(map(record.at, wrapped))


def _may_hold_records(value: Any) -> bool:
    """A list of bare text under an unknown key holds tags or categories, not a dialogue."""
    if isinstance(value, list):
        return any(isinstance(item, list | dict) for item in value)
    return isinstance(value, dict)


def _unrecognised(record: Record) -> NotACorpus:
    keys = ", ".join(key[:LONGEST_SHOWN_KEY] for key in list(record.fields)[:12])
    return NotACorpus(
        f"{record.source.locate(record.place)}: no record has a known layout"
        + (f"; this one has the keys {keys}. " if keys else ". ")
        + "Use keys such as question and answer, or set data.prompt_column and "
        "data.reply_column to yours. If each key is itself a prompt, set data.format=mapping."
    )
