"""The marks that people type round questions and answers: labels, rules and titles."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from seq2seq_cli.corpus.readers.words import ANSWER_WORDS, QUESTION_WORDS

HEADING = re.compile(r" {0,3}#{1,6} +\S")
RULE = re.compile(r"\s*([-=*_~#—─]) ?(?:\1 ?){2,}+\s*+$")
LIST_MARK = re.compile(r"\s*(?:[-*+•]|\d{1,4}[.)]) ")
QUOTE = re.compile(r"^ {0,3}> ?", re.MULTILINE)
SENTENCE_ENDS = tuple('.!?。！？؟।…"”)`')

_QUESTION = "|".join(("question", "ques", "que", "q", "ｑ", *QUESTION_WORDS))
_ANSWER = "|".join(("answer", "ans", "a", "ａ", *ANSWER_WORDS))
_LABEL = re.compile(
    rf"""\s*+ (?:\#{{1,6}}[ ]|[-*•>][ ])?
    (?P<open>[*_]{{0,2}}) (?:\d{{1,6}}[.)][ ]?)? (?P<reopen>[*_]{{0,2}})
    (?:(?P<question>{_QUESTION.replace(" ", "[ ]")})|{_ANSWER.replace(" ", "[ ]")})
    (?:(?P<attached>\.?\d{{1,6}})|[ .\#]{{1,2}}\d{{1,6}})? (?:\.\d{{1,3}})?+
    (?P<early>[*_]{{0,2}})
    (?: [ ]?(?::-[ ]|[:：．]) | [.)](?(attached)|(?=[\s*_]|$)) | [ ][-–][ ]
      | (?<!\b[qa])\s*$ | (?(attached)[ ]|(?!))  # `Answer` alone, or `A1 yes`; not `A 5 star inn`
    )
    (?P<close>\*\*|__)? (?P<text>.*)""",
    re.IGNORECASE | re.VERBOSE,
)
_DEBRIS = re.compile(  # what stands between or below the answers of a web page
    r"\s*(?:</?(?:details|a|br|hr|div|p)\b[^<>]*>\s*)++$|.{0,12}\[[^\[\]]{1,30}\]\(#[\w-]*\)\W{0,4}$"
    r"|\[[^\[\]]{1,60}\]: \S+ *$|©"
)
_LONGEST_TITLE = 45


class Label(NamedTuple):
    is_question: bool
    text: str


def label(line: str) -> Label | None:
    """A line that starts with `Q:`, `Q1.`, `**Answer:**` or the like."""
    if not (match := _LABEL.match(line)):
        return None
    text, opened = match["text"], match["open"] + match["reopen"]
    if opened and not (match["early"] or match["close"]):
        text = text.replace(opened, "", 1)  # the emphasis covers more than the label
    return Label(bool(match["question"]), text)


def own_length(lines: Sequence[str], may_end_in_title: bool) -> int:
    """How many of an answer's lines are its own, and not rules or the title of what follows."""
    filled = [at for at, line in enumerate(lines) if line.strip()]
    while len(filled) > 1:
        last, before = lines[filled[-1]], lines[filled[-2]]
        stands_alone = may_end_in_title and filled[-1] > filled[-2] + 1
        is_mark = RULE.match(last) or HEADING.match(last) or _DEBRIS.match(last)
        if not (is_mark or (stands_alone and _is_title(last, before))):
            break
        filled.pop()
    return filled[-1] + 1 if filled else 0


def above_footer(lines: list[str]) -> list[str]:
    """The lines of a document's last answer, which a rule parts from whatever follows."""
    first = next((at for at, line in enumerate(lines) if line.strip()), 0)
    for at, line in outside_code(lines):
        if at > first and RULE.match(line) and not lines[at - 1].strip():
            return lines[:at]
    return lines


def outside_code(lines: list[str]) -> Iterator[tuple[int, str]]:
    is_code = False
    for at, line in enumerate(lines):
        is_code ^= line.lstrip().startswith("```")
        if not is_code:
            yield at, line


def _is_title(line: str, before: str) -> bool:
    words = line.strip().rstrip("*_")
    is_short = len(words) <= _LONGEST_TITLE and not words.endswith(SENTENCE_ENDS)
    is_detail = LIST_MARK.match(line) or line[0].isspace() or re.search(r"[@|`<]|://|\d{3}", line)
    follows_a_close = before.rstrip().endswith(SENTENCE_ENDS) or RULE.match(before)
    return bool(is_short and follows_a_close and not is_detail and not words.islower())
