"""Attention weights in the terminal. They are drawn in shades, so they need no colour."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from wcwidth import wcswidth

from seq2seq_cli.chat.views import token_label
from seq2seq_cli.text.display import shortened

if TYPE_CHECKING:
    from seq2seq_cli.bot.reply import Attention

_SHADES = "·░▒▓█"
_THRESHOLDS = (0.05, 0.2, 0.4, 0.7)  # the weight at which each darker shade begins
_WIDEST_LABEL = 12


def heat_map(attention: Attention, columns: int) -> str:
    """A row for each reply token and a column for each prompt token, in blocks that fit."""
    widest = min(_WIDEST_LABEL, columns // 3)
    across = [shortened(token_label(token), widest) for token in attention.prompt_tokens]
    down = [shortened(token_label(token), widest) for token in attention.reply_tokens]
    margin = max(map(wcswidth, down))
    widths = [max(2, wcswidth(label)) for label in across]
    lines = []
    for block in _blocks(widths, room=columns - margin):
        lines.append(" ".join([" " * margin, *(_padded(across[at], widths[at]) for at in block)]))
        for label, weights in zip(down, attention.weights.tolist(), strict=True):
            cells = (_SHADES[bisect(_THRESHOLDS, weights[at])] * widths[at] for at in block)
            lines.append(" ".join([_padded(label, margin), *cells]))
        lines.append("")
    legend = (f"{shade} {low:.0%}+" for shade, low in zip(_SHADES[1:], _THRESHOLDS, strict=True))
    return "\n".join([*lines, " ".join(legend)])


def _blocks(widths: Sequence[int], room: int) -> Iterator[range]:
    """Runs of columns that fit in `room`, with a space before each column."""
    start, used = 0, 0
    for at, width in enumerate(widths):
        if used and used + 1 + width > room:
            yield range(start, at)
            start, used = at, 0
        used += 1 + width
    yield range(start, len(widths))


def _padded(label: str, width: int) -> str:
    return label + " " * (width - wcswidth(label))
