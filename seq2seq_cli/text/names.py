"""Names and numbers in a text, and invented ones to put in their place."""

import random
import re
import string
from collections.abc import Mapping, Sequence

from seq2seq_cli.text.normalize import CJK, CJK_CHARACTER, PUNCTUATION

# Narrower than a word of normalize.py: the 731 of #731 is one, and it keeps its case.
NAME = re.compile(rf"[{CJK}]|[^\s{CJK}{PUNCTUATION}{re.escape(string.punctuation)}]+")

_ODD_LETTERS = [char for char in map(chr, range(0xC0, 0x500)) if char.isalpha()]


def renamed(text: str, new_names: Mapping[str, str]) -> str:
    return NAME.sub(lambda name: new_names.get(name[0], name[0]), text)


def invented(like: str, words: Sequence[str], rng: random.Random) -> str:
    """A name, number or code of the same sort as `like`, and of any length."""
    if CJK_CHARACTER.match(like):
        return "".join(_character(like, words, rng) for _ in range(rng.choice((1, 1, 1, 2))))
    if like.isdigit():
        name = _number(rng)
        return name + rng.choice(".,:-") + _number(rng) if rng.random() < 0.05 else name
    name = _word(like, words, rng)
    if any(map(str.isdigit, like)):
        name = "".join(rng.sample([name, _number(rng)], 2))
    # Mary Jane, O'Brien, Jean-Luc, McCoy, Ludwig van Beethoven, a_b.example
    for _ in range(rng.choices(range(5), (72, 17, 6, 3, 2))[0]):
        joint = rng.choice((" ", " ", " ", "-", "'", "", *"._" * like.islower()))
        name += joint + _word(rng.choice((like, like, like, "a")), words, rng)
    return name


def _number(rng: random.Random) -> str:
    # Few different digits make repeats, where it is hardest to keep one's place.
    digits = rng.sample(string.digits, rng.choice((1, 2, 3, 10, 10, 10)))
    return "".join(rng.choices(digits, k=rng.randint(1, rng.choice((4, 8, 20)))))


def _word(like: str, words: Sequence[str], rng: random.Random) -> str:
    short = rng.choice(words)  # often a token of its own, which the name then starts with
    parts = [short] if short.isalpha() and len(short) < 4 and rng.random() < 0.7 else []
    for _ in range(rng.randint(1, rng.choice((2, 4, 7)))):
        word = rng.choice(words)
        part = word[rng.choice((0, rng.randrange(len(word)))) :][: rng.randint(1, 5)]
        if not part.isalpha() or rng.random() < 0.3:
            part = rng.choice(_ODD_LETTERS if rng.random() < 0.25 else string.ascii_letters)
        parts.append(part)
    usual = str.upper if like.isupper() else str.lower if like.islower() else str.capitalize
    return rng.choice((*[usual] * 10, str.lower, str.capitalize, str.upper))("".join(parts))


def _character(like: str, words: Sequence[str], rng: random.Random) -> str:
    """One of the corpus's, or a neighbour of `like` in Unicode, and so of its script."""
    drawn = rng.choice((rng.choice(words), chr(ord(like) + rng.randint(-2000, 2000))))
    return drawn if CJK_CHARACTER.fullmatch(drawn) else like
