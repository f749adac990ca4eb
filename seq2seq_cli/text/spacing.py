"""Between `Well , that ’ s far .`, as pre-tokenised corpora write, and natural spacing."""

import re
from collections.abc import Iterable

_SPACED_MARK = re.compile(r"\w [.,](?: |$)")
_ATTACHED_MARK = re.compile(r"[^\W\d][.,](?: |$)")
_MARKS = re.compile(r"((?=[.,!?;:])(?:(?<!\d)[.,!?;:]+|[.,!?;:]+(?!\d)))")
_JOINS = [
    (re.compile(pattern), joined)
    for pattern, joined in (
        (r"(?i)(?<=\w) ?(['’]) ?(?=(?:s|t|d|m|re|ve|ll|clock|am)\b)", r"\1"),
        (r"(?i)(?<=\w) (?=n['’]t\b)", ""),
        (r'" (.*?) "', r'"\1"'),
        (r" +(?=[.,!?;:%)\]”])", ""),
        (r"(?<=[(\[“¿¡]) +|(?<=[$£€¥]) (?=\d)", ""),
        (r"(?<=[a-z]{2}[.!?])(?=[A-Z](?:[a-z'’ ]))", " "),
    )
]


def has_spaced_punctuation(texts: Iterable[str]) -> bool:
    sample = " ".join(texts)
    return len(_SPACED_MARK.findall(sample)) > 3 * len(_ATTACHED_MARK.findall(sample)) + 2


def spaced(text: str) -> str:
    """Sentence punctuation set apart by single spaces; 3.5 and 10:30 stay whole."""
    return " ".join(" ".join(_MARKS.split(text)).split())


def natural(text: str) -> str:
    for pattern, joined in _JOINS:
        text = pattern.sub(joined, text)
    return text
