"""Lists of turns: OpenAI's messages and ShareGPT name the speakers, ChatterBot's do not."""

import re
from collections.abc import Iterable
from typing import Any

from seq2seq_cli.corpus.readers.findings import Dialogue, Findings, Note
from seq2seq_cli.corpus.readers.record import Record, first_of
from seq2seq_cli.corpus.readers.speakers import Speech, dialogue_of

_SPEAKER_KEYS = ("role", "from", "speaker", "sender", "author", "agent")
_TEXT_KEYS = ("content", "value", "text", "message", "utterance", "parts")
_ZERO = re.compile(r"0(\.0*)?|false")


def fits_messages(record: Record) -> bool:
    return any(map(_is_message, record.turn_list))


def fits_sharegpt(record: Record) -> bool:
    return any(_is_message(turn) and "from" in turn for turn in record.turn_list)


def fits_turns(record: Record) -> bool:
    turns = record.turn_list
    # A mapping among them is most likely a turn with `: ` in it, which `read_turns` explains.
    is_flat = not any(isinstance(t, list) or (isinstance(t, dict) and len(t) > 1) for t in turns)
    return is_flat and any(isinstance(turn, str) for turn in turns)


def read_turns(records: Iterable[Record]) -> Findings:
    for record in records:
        yield Dialogue(record.place, [record.text(turn) for turn in record.turn_list])


def read_messages(records: Iterable[Record]) -> Findings:
    for record in records:
        speeches = []
        for message in record.turn_list:
            fields = message if isinstance(message, dict) else {}
            content = first_of(fields, _TEXT_KEYS)
            parts = content if isinstance(content, list) else [content]
            texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
            if isinstance(content, list) and None in texts:
                yield Note(record.place, "Messages whose images or other attachments are left out")
            text = "\n".join(record.text(one) for one in texts if one is not None)
            speeches.append(_speech(record, fields, text))
        yield from dialogue_of(record.place, speeches)


def _speech(record: Record, fields: dict[str, Any], text: str) -> Speech:
    if not text and (fields.get("tool_calls") or fields.get("function_call")):
        return Speech("tool", text)
    speaker = record.text(first_of(fields, _SPEAKER_KEYS)).strip().casefold()
    return Speech(speaker, text, bool(_ZERO.fullmatch(record.text(fields.get("weight")))))


def _is_message(turn: Any) -> bool:
    return (
        isinstance(turn, dict)
        and not turn.keys().isdisjoint(_SPEAKER_KEYS)
        and not turn.keys().isdisjoint(_TEXT_KEYS)
        and turn.keys().isdisjoint(("reply-to", "reply_to"))  # ConvoKit's are not in order
    )
