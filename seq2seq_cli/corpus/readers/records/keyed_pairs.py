"""Records with a key for prompts and one for replies. An intent has a list under each."""

from collections.abc import Iterable

from seq2seq_cli.corpus.dialogue import LONGEST_CONTEXT
from seq2seq_cli.corpus.readers.columns import PairColumns, find_columns, with_subjects
from seq2seq_cli.corpus.readers.findings import Fallback, Findings, Intent, RawDialogue
from seq2seq_cli.corpus.readers.records.record import Record

# A list under one of these is the conversation so far, not several wordings of one prompt.
_TURN_KEYS = ("context", "messages")


def fits(record: Record) -> bool:
    return _columns(record) is not None


def fits_intent(record: Record) -> bool:
    if columns := _columns(record):
        key, prompts = list(record.fields.items())[columns.prompt]
        return isinstance(prompts, list) and key not in _TURN_KEYS
    return record.fields.keys() == {"tag", "responses"} or _is_unkeyed_intent(record)


def read(records: Iterable[Record]) -> Findings:
    for record in records:
        if columns := _columns(record):
            yield from _pairs(record, columns)
        elif _is_unkeyed_intent(record):
            yield Intent(record.place, record.texts(record.value[0]), record.value[1:])
        else:
            yield Fallback(record.texts(record.fields["responses"])[0])


def _pairs(record: Record, columns: PairColumns) -> Findings:
    keys, values = list(record.fields), list(record.fields.values())
    prompts, replies = record.texts(values[columns.prompt]), record.texts(values[columns.reply])
    if keys[columns.prompt] in _TURN_KEYS:
        yield Intent(record.place, prompts[-1:], replies, prompts[-LONGEST_CONTEXT:-1])
        return
    if not any(map(str.strip, prompts)) and fits_intent(record):
        yield Fallback(replies[0])
    subjects = [text for at in columns.subjects for text in record.texts(values[at])]
    prompts = [with_subjects(prompt, subjects) for prompt in prompts]
    prompts += filter(None, (text for at in columns.wordings for text in record.texts(values[at])))
    if history := _history(record):
        yield RawDialogue(record.place, history, range(1, len(history), 2))
    yield Intent(record.place, prompts, replies, history[-LONGEST_CONTEXT:])


def _is_unkeyed_intent(record: Record) -> bool:
    """Whether this is a numbered item or line such as `[["hi", "hey"], "hello"]`."""
    match record.value:
        case [[str(), *_], str()]:
            return record.place[-1:].isdigit()
    return False


def _history(record: Record) -> list[str]:
    """Alpaca's earlier exchanges, each a prompt and a reply that is learnt too."""
    history = [one.value for one in record.listed("history")]
    if all(isinstance(exchange, list) and len(exchange) == 2 for exchange in history):
        return [turn for exchange in history for turn in record.texts(exchange)]
    return []


def _columns(record: Record) -> PairColumns | None:
    return find_columns(list(record.fields), record.source.settings)
