"""Signs that bare lines are something other than turns, and would be learnt as junk."""

import re
from itertools import pairwise
from typing import NamedTuple

from seq2seq_cli.corpus.readers.columns import is_column_name
from seq2seq_cli.corpus.readers.lines import marks
from seq2seq_cli.corpus.readers.source import NotACorpus, Source
from seq2seq_cli.corpus.readers.speakers import take_turns
from seq2seq_cli.corpus.readers.times import DATE, TIME
from seq2seq_cli.corpus.readers.words import asks
from seq2seq_cli.text.display import one_line


class _Sign(NamedTuple):
    what: str
    pattern: re.Pattern[str]
    share: float  # of the lines, from which on it is no accident
    fewest: int = 2


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_STAMPS = _any_of(
    rf".{{0,40}}(?:{DATE}|\b(?:19|20)\d\d)\D{{1,6}}{TIME}",
    rf"\W{{0,2}}{TIME}(?:[.,]\d+)?(?: ?[ap]m)?(?:[\])\t]| [-–<]|$)",
    rf".{{0,40}}(?:[\[(]|[—–-] |  )[^\d]{{0,14}}{TIME}(?: ?[ap]m)?[\])]?:?$",
    rf"\[[^\]]{{1,30}}{TIME}",
)
_SIGNS = (
    _Sign("time stamps", _STAMPS, 0.15),
    _Sign("headings", marks.HEADING, 0.04, fewest=1),
    _Sign("rules", marks.RULE, 0.04, fewest=1),
    _Sign("code fences", _any_of("```"), 0.04),
    _Sign("markup", _any_of(r"\s*</?\w[^<>]{0,200}>", r".*[{;]$", r"\s*\}"), 0.3),
    _Sign("list marks", marks.LIST_MARK, 0.25),
    _Sign("line numbers", _any_of(r"\d+[\s:]"), 0.9),
    _Sign("labels or field names", _any_of(r"[^:：=]{1,60}(?:: |：|:$| ?= ?|=>|->)"), 0.3),
    _Sign("names", _any_of(r"\[[^\]]{1,30}\] \S", r"\w+( \w+)? [-–—>|] "), 0.7),
    _Sign("a question and its answer on one line", _any_of(r"[^?？]+[?？].*[^?？\s]\s*+$"), 0.8),
    _Sign("tabs", _any_of(r"\s*+[^\t]+\t\s*+\S"), 0.2),
    _Sign("text wrapped in mid-sentence", _any_of(r"(?=.{60,82}$).*[a-z,]$"), 0.5, fewest=4),
)
_FIX = (
    "Write each prompt on a line `Q: ...` and its reply on a line `A: ...`, or in two columns of "
    "a table, and remove everything else."
)


def require_turns(source: Source, sample: list[str]) -> None:
    if seen := _first_sign(sample):
        what, line = seen
        raise NotACorpus(
            f"{source.path}: these lines are not plain turns: they have {what}, as in "
            f"`{one_line(line.strip()[:50])}`, in no layout that is known. {_FIX}"
        )


def _first_sign(sample: list[str]) -> tuple[str, str] | None:
    told_times = {then for one, then in pairwise(sample) if asks(one) and re.fullmatch(TIME, then)}
    for what, pattern, share, fewest in _SIGNS:
        lines = [line for line in sample if pattern.match(line) and line not in told_times]
        if len(lines) >= max(fewest, share * len(sample)):
            return what, lines[0]
    if sample and marks.HEADING.match(sample[0]):
        return "a heading", sample[0]
    labels = sample[:2] if len(sample) < 4 else sample[:3:2]
    if len(labels) == 2 and all(map(is_column_name, labels)):
        return "labels on lines of their own", sample[0]
    if take_turns(sample[::2]) and not take_turns(sample[1::2]):
        return "names on lines of their own", sample[0]
    return None
