"""The forms a text takes: as stored, as compared, and as shown."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate

# Scripts written without spaces: each character counts as a word.
CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af"
# Sentence punctuation only. Signs such as + $ # and emoji carry meaning, so they stay.
PUNCTUATION = r"""!"'(),\-.:;?\[\]`¡¿«»‐-‧、-。〈-】！（），．：；？،؛؟।"""

CJK_CHARACTER = re.compile(f"[{CJK}]")
_WORD = re.compile(rf"[{CJK}]|[^\s{CJK}{PUNCTUATION}]+")
_FILLER = re.compile(rf"[\s{PUNCTUATION}]+")
_NUMBER = r"(?:(?<!\w)-)?(?:(?<![\w.])\.)?\d+(?:[.,:-]\d+)*"
_TERM = re.compile(rf"{_NUMBER}|[{CJK}]|[^\s\d{CJK}{PUNCTUATION}]+")
_NUMBERS = re.compile(_NUMBER)
_SURROGATE = re.compile("[\ud800-\udfff]")
_LINE_BREAK = re.compile("\r\n|[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")
# Control codes, and the overrides that reorder what a terminal shows.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def clean(text: str) -> str:
    """The stored form of a turn: trimmed, valid Unicode, with accents composed."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", text))
    return text.strip()


def words(text: str) -> list[str]:
    """Lower-cased words without punctuation; a text of nothing else counts as one word."""
    return _WORD.findall(text.casefold()) or text.split()


def word_f1(text: str, other: str) -> float:
    """How far two texts use the same words, from 0 to 1."""
    ours, theirs = Counter(words(text)), Counter(words(other))
    return 2 * (ours & theirs).total() / max(1, ours.total() + theirs.total())


def is_question(text: str) -> bool:
    return any(mark in text for mark in "?？؟")


def is_echo(reply: str, prompt: str) -> bool:
    return word_f1(reply, prompt) >= 0.8


def gist(text: str) -> str:
    """What is left of a text when case, spacing and punctuation are ignored."""
    return _FILLER.sub("", text.casefold()) or text


def terms(text: str) -> list[str]:
    """Like `words`, but a number keeps its sign and its marks: 1.5 is not 15, nor -5 5."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("'", "").replace("’", "")
    return _TERM.findall(folded) or folded.split()


def numbers(text: str) -> set[str]:
    return set(_NUMBERS.findall(unicodedata.normalize("NFKC", text)))


def question_key(text: str) -> str:
    """The same for prompts that differ only in case, spacing and punctuation."""
    return " ".join(terms(text))


def context_key(turns: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(question_key, turns))


def printable(text: str) -> str:
    """Text that a terminal shows and does not obey: control codes are spelt out."""
    return _CONTROL.sub(lambda code: ascii(code[0])[1:-1], text.replace("\r\n", "\n"))


def is_formula(cell: str) -> bool:
    """Whether a spreadsheet would run it."""
    return cell.lstrip().startswith(("=", "+", "-", "@"))


def inert(cell: str) -> str:
    """A leading apostrophe makes a spreadsheet show a cell, not run it. Some also run ＝."""
    return f"'{cell}" if is_formula(unicodedata.normalize("NFKC", cell)) else cell


def one_line(text: str) -> str:
    """Printable text for outputs of one item a line."""
    return printable(_LINE_BREAK.sub(" ", text))


def shortened(text: str, columns: int) -> str:
    """One line, at most `columns` wide on a terminal, where some characters take two."""
    from wcwidth import wcwidth  # its tables would slow every command's start

    line = one_line(text[: 8 * columns])
    ends = list(accumulate(map(wcwidth, line), initial=0))
    return line if ends[-1] <= columns else line[: sum(end < columns for end in ends) - 1] + "…"
