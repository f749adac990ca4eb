"""Add-ons at the output: each gives boosts that are added to the logits of the prompt's tokens."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from seq2seq_cli.model.fast.ops import Linear
from seq2seq_cli.text.special import SPECIAL_IDS

_COMMON = 5.0  # nats; a token likelier than e^−5 gets no boost


class Boosts(NamedTuple):
    """For each of N output steps, K tokens and what their logits gain."""

    ids: Tensor  # (N, K)
    values: Tensor  # (N, K)


class Mentions(nn.Module):
    """Talk of a kettle makes "kettle" likelier, which attention learns only from many examples.

    Each such token's logit moves by its rarity times a gate. The gate is learnt, so where
    replies avoid the prompt's words, as in translation, it turns negative.
    """

    def __init__(self, vocabulary_size: int, width: int) -> None:
        super().__init__()
        self.gate_weight = nn.Parameter(torch.zeros(width))
        self.gate_bias = nn.Parameter(torch.tensor([0.4]))
        self.rarity = nn.Buffer(torch.zeros(vocabulary_size))

    def set_rarity(self, log_frequencies: Tensor) -> None:
        self.rarity.copy_((-log_frequencies - _COMMON).clamp(min=0))
        self.rarity[: len(SPECIAL_IDS)] = 0  # padding among them

    def forward(self, features: Tensor, prompt_ids: Tensor) -> Tensor:
        """What the output layer reads (N, H), and each row's prompt, give boosts (N, S)."""
        pull = (features * self.gate_weight).sum(dim=1, keepdim=True) * features.shape[1] ** -0.5
        boosts: Tensor = (self.gate_bias + pull) * self.rarity[prompt_ids]
        return boosts


class Copying(nn.Module):
    """A pointer: each place in the prompt gets a score, in the same softmax as the tokens' logits.

    So a token that was never trained can be copied as surely as any (Gu et al. 2016). The pointer
    keeps its place in "10001" by `matched`: how many tokens before each place end the reply so far.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = Linear(width, width, bias=False)
        self.gate_weight = nn.Parameter(torch.zeros(width, 4))
        self.gate_bias = nn.Parameter(torch.tensor([-1.5, 0.0, 0.25, 0.5]))

    @staticmethod
    def advance(matched: Tensor, prompt_ids: Tensor, ids: Tensor) -> Tensor:
        """`matched` (R, S), once each reply has one more token (R)."""
        return F.pad((matched + 1) * (prompt_ids == ids[:, None]), (1, 0))[:, :-1]

    def forward(
        self, features: Tensor, matched: Tensor, states: Tensor, prompt_ids: Tensor, out: nn.Linear
    ) -> Tensor:
        """Features (B, T, H) and their `matched` (B, T, S) give each place's boost (B, T, S)."""
        scale = features.shape[2] ** -0.5
        longest = matched.amax(dim=2, keepdim=True).clamp(min=1)
        cues = torch.stack([matched >= 0, matched >= 1, matched >= 2, matched == longest], dim=3)
        gates = 4 * (features @ self.gate_weight * scale + self.gate_bias)
        by_content = self.query(features).bmm(states.transpose(1, 2)) * scale
        scores = by_content + (cues * gates[:, :, None]).sum(dim=3)

        # A token's logit l becomes log(exp l + Σ exp score), summed over the places that hold it.
        # Their sum is kept at the first such place.
        places = torch.arange(prompt_ids.shape[1], device=scores.device).expand_as(prompt_ids)
        firsts = places.new_full((places.shape[0], out.out_features), 2**31)
        firsts = firsts.scatter_reduce(1, prompt_ids, places, "amin")
        firsts = firsts.gather(1, prompt_ids)[:, None].expand_as(scores)
        scores = scores.masked_fill((prompt_ids < len(SPECIAL_IDS))[:, None], -1e4)
        top = scores.amax(dim=2, keepdim=True).detach()
        mass = torch.zeros_like(scores).scatter_add(2, firsts, (scores - top).exp())
        rows, biases = F.embedding(prompt_ids, out.weight), out.bias[prompt_ids[:, None]]
        logits = features.bmm(rows.transpose(1, 2)) + biases
        return F.softplus((mass + 1e-30).log() + top - logits) * (mass > 0)
