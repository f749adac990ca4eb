"""The forms a text takes: as stored, and as compared."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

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
