"""Global attention (Luong, Pham and Manning 2015, section 3.1)."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from seq2seq_cli.config import AttentionKind


class Memory(NamedTuple):
    """The prompt, as the decoder sees it."""

    states: Tensor  # e (B, S, H)
    keys: Tensor  # the part of each score that depends on e alone (B, S, H)
    is_padding: Tensor  # (B, 1, S)

    def select(self, prompts: Tensor) -> "Memory":
        return Memory(*(part.index_select(0, prompts) for part in self))


class LuongAttention(nn.Module):
    """Scores: `dot` h·e, `general` h·We, `concat` v·tanh(W[h; e])."""

    def __init__(self, kind: AttentionKind, width: int, scaled: bool) -> None:
        super().__init__()
        self.kind = kind
        self.scale = width**-0.5 if scaled and kind != "concat" else 1.0
        self.key = nn.Identity() if kind == "dot" else nn.Linear(width, width, bias=False)
        if kind == "concat":  # W[h; e] is query(h) + key(e)
            self.query = nn.Linear(width, width, bias=False)
            self.v = nn.Parameter(torch.randn(width) * width**-0.5)

    def remember(self, states: Tensor, is_padding: Tensor) -> Memory:
        return Memory(states, self.key(states) * self.scale, is_padding[:, None])

    def forward(self, h: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """Decoder states (B, T, H) give contexts (B, T, H) and weights (B, T, S)."""
        if self.kind == "concat":
            scores = torch.tanh(self.query(h)[:, :, None] + memory.keys[:, None]) @ self.v
        else:
            scores = h.bmm(memory.keys.mT)
        weights = scores.masked_fill(memory.is_padding, -math.inf).softmax(dim=-1)
        return weights.bmm(memory.states), weights
