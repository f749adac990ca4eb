"""ParlAI's dialogue format: an exchange on each line, as tab-separated `key:value` fields."""

import re

from seq2seq_cli.corpus.readers.findings import Findings, Note, RawDialogue
from seq2seq_cli.corpus.readers.source import Source

_ESCAPES = {"\\t": "\t", "\\n": "\n", "__PIPE__": "|"}
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)))
_NO_PROMPT = "__SILENCE__"
_LABEL_KEYS = ("labels", "eval_labels", "label")


def fits(line: str) -> bool:
    return len(_fields(line).keys() & {"text", *_LABEL_KEYS, "episode_done"}) > 1


def read(source: Source) -> Findings:
    start, turns = "", []
    for place, line in source.filled_lines():
        start, fields = start or place, _fields(line)
        label, *other_labels = next(filter(None, map(fields.get, _LABEL_KEYS)), "").split("|")
        if other_labels:
            yield Note(place, "Exchanges of which only the first label is read")
        turns += [_unescape(fields.get("text", "").replace(_NO_PROMPT, "")), _unescape(label)]
        if fields.get("episode_done", "").strip().lower() in ("true", "1"):
            yield RawDialogue(start, turns, range(1, len(turns), 2))
            start, turns = "", []
    if turns:
        yield RawDialogue(start, turns, range(1, len(turns), 2))


def _fields(line: str) -> dict[str, str]:
    fields = (field.partition(":") for field in line.split("\t"))
    return {key.strip().lower(): value for key, colon, value in fields if colon}


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda escape: _ESCAPES[escape[0]], text)
