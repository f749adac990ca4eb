"""Subtitle corpora: a line `E` starts a dialogue, and a line `M text` is a turn."""

import re
from itertools import chain

from seq2seq_cli.corpus.readers.findings import Findings, Note, RawDialogue
from seq2seq_cli.corpus.readers.source import Source

_LINE = re.compile(r"\s*(?:E\s*|M(?P<turn>\s.*|))", re.IGNORECASE)


def fits(line: str) -> bool:
    return bool(_LINE.fullmatch(line))


def read(source: Source) -> Findings:
    start = "line 1"
    turns: list[str] = []
    for place, line in chain(source.filled_lines(), [("", "E")]):
        match = _LINE.fullmatch(line)
        if match and match["turn"] is not None:
            turns.append(match["turn"])
            continue
        if not match:
            yield Note(place, "Lines skipped for starting with neither E nor M")
        if turns:
            yield RawDialogue(start, turns)
        start, turns = place, []
