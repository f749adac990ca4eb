"""Prompts as people mistype them, so that a bot learns not to mind."""

import random
import re
from collections.abc import Sequence

from seq2seq_cli.text.normalize import PUNCTUATION

_CLOSING_MARKS = re.compile(rf"(?<=\S)[{PUNCTUATION}]+(?=\s|$)|(?<=[^\W\d])['’](?=\w)")


def mistyped(text: str, rng: random.Random, word_dropout: float) -> str:
    """Other case or punctuation, a typo, lost words. Numbers and short words keep their letters."""
    if rng.random() < 0.5:
        text = _CLOSING_MARKS.sub("", text) + rng.choice(("", "", "", ".", "?", "!", "!!", "??"))
    if rng.random() < 0.3:
        text = rng.choice((str.lower, str.upper, str.capitalize))(text)
    words = [word for word in text.split() if rng.random() >= word_dropout] or text.split()
    long_words = [at for at, word in enumerate(words) if len(word) > 3 and word[:-1].isalpha()]
    if long_words and rng.random() < 0.5:
        at = rng.choice(long_words)
        words[at] = _with_typo(words[at], rng)
    return " ".join(words)


def nonsense(words: Sequence[str], rng: random.Random) -> str:
    """Unrelated words, some scrambled: a stand-in for prompts that the corpus never taught."""
    picked = rng.choices(words, k=rng.randint(2, 14))
    return " ".join("".join(rng.sample(w, len(w))) if rng.random() < 0.25 else w for w in picked)


def _with_typo(word: str, rng: random.Random) -> str:
    at = rng.randrange(1, len(word) - 1)
    first, second = word[at], word[at + 1]
    slips = (second, second + first, first + first + second, rng.choice(word) + second, first)
    return word[:at] + rng.choice(slips) + word[at + 2 :]
