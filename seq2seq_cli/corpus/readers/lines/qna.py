"""QnA Maker's .qna: `# ? question`, a list of other wordings, and the answer between fences."""

import re
from collections.abc import Iterator
from textwrap import dedent

from seq2seq_cli.corpus.readers.findings import Findings, Intent, Note
from seq2seq_cli.corpus.readers.source import Source

_QUESTION = re.compile(r"\s*#+\s*\?(.*)")
_FENCE = "```"


def fits(sample: list[str]) -> bool:
    return any(map(_QUESTION.match, sample)) and any(_FENCE in line for line in sample)


def read(source: Source) -> Findings:
    start = ""
    wordings: list[str] = []
    is_listing = False  # the lists under **Filters:** and **Prompts:** hold no wordings
    lines = source.placed_lines()
    for place, line in lines:
        text = line.strip()
        if question := _QUESTION.match(text):
            yield Intent(start, wordings, [""])
            start, wordings, is_listing = place, [question[1]], True
        elif text.startswith(_FENCE):
            answer = _answer(source, place, lines)
            if answer.startswith("intent=DeferToRecognizer"):
                yield Note(place, "Answers skipped for only passing the question to another bot")
            else:
                yield Intent(start or place, wordings or [""], [answer])
            start, wordings, is_listing = "", [], False
        elif text.startswith("**"):
            is_listing = False
        elif text.startswith(("-", "*", "+")):
            wordings += [text[1:]] if is_listing else []
        elif text and not text.startswith((">", "<a ")):  # comments and anchors
            yield Note(place, "Lines skipped, such as references to other files")
    yield Intent(start, wordings, [""])


def _answer(source: Source, start: str, lines: Iterator[tuple[str, str]]) -> str:
    answer = []
    for _, line in lines:
        if _QUESTION.match(line):
            break
        answer.append(line.rstrip().removesuffix(_FENCE) if _FENCE in line else line)
        if line.rstrip().endswith(_FENCE):
            return dedent("\n".join(answer))
    raise source.error(start, f"this answer is never closed. End it with {_FENCE} on a line.")
