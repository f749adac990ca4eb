"""A GRU encoder, and the attention decoder of Luong, Pham and Manning 2015 (sections 3.1, 3.3).

Equation numbers are that paper's. `GRU`, `Linear` and `Dropout` give the results of torch's.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from seq2seq_cli.model.fast.gru import GRU
from seq2seq_cli.model.fast.ops import Dropout, Linear


class EncoderRNN(nn.Module):
    """Reads a prompt into a state for each token, and one for the whole.

    `input_size` is the number of tokens in `embedding`. `directions` says whether the two
    directions are of full width and summed, or of half width and joined.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        embedding: nn.Embedding,
        n_layers: int = 1,
        dropout: float = 0,
        *,
        bidirectional: bool = True,
        directions: Literal["sum", "join"] = "sum",
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.n_layers = input_size, hidden_size, n_layers
        self.embedding = embedding
        self.joins = bidirectional and directions == "join"
        self.gru = GRU(
            embedding.embedding_dim,
            math.ceil(hidden_size / 2) if self.joins else hidden_size,
            n_layers,
            dropout=dropout if n_layers > 1 else 0,
            bidirectional=bidirectional,
        )

    def forward(
        self, input_seq: Tensor, input_lengths: Tensor | Sequence[int]
    ) -> tuple[Tensor, Tensor]:
        """Padded tokens (S, B) give each one's state (S, B, H) and the last (layers, B, H)."""
        lengths = torch.as_tensor(input_lengths)
        outputs, hidden = self.gru.over_padded(self.embedding(input_seq), lengths)
        return self.merge_directions(outputs, hidden)

    def merge_directions(self, outputs: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """What the GRU gives, at H units a state."""
        if not self.gru.bidirectional:
            return outputs, hidden
        return self._merge(outputs), self._merge(torch.cat([hidden[0::2], hidden[1::2]], dim=-1))

    def _merge(self, both: Tensor) -> Tensor:
        if self.joins:
            return both[..., : self.hidden_size]  # an odd H leaves one unit over
        forwards, backwards = both.chunk(2, dim=-1)
        return forwards + backwards


class Encoded(NamedTuple):
    """B prompts, as attention sees them."""

    states: Tensor  # the encoder's, e (B, S, H)
    keys: Tensor  # the part of each score that depends on e alone, made once (B, S, H)
    is_padding: Tensor  # (B, 1, S)


class LuongAttention(nn.Module):
    """Global attention: where in the prompt to look, and what is there."""

    def __init__(self, attn_model: str, hidden_size: int, scale: float) -> None:
        super().__init__()
        if attn_model not in ("dot", "general", "concat"):
            raise ValueError(f"attn_model is dot, general, concat or none, not {attn_model!r}.")
        self.attn_model, self.scale = attn_model, scale
        is_dot = attn_model == "dot"
        self.key = nn.Identity() if is_dot else Linear(hidden_size, hidden_size, bias=False)
        if attn_model == "concat":
            self.query = Linear(hidden_size, hidden_size, bias=False)
            self.v = nn.Parameter(torch.randn(hidden_size) / math.sqrt(hidden_size))

    def keys(self, states: Tensor) -> Tensor:
        """e for `dot`, and We for the others."""
        keys: Tensor = self.key(states)
        return keys * self.scale

    def score(self, h: Tensor, keys: Tensor) -> Tensor:
        if self.attn_model == "concat":  # v·tanh(W[h; e]), where W[h; e] = query(h) + key(e)
            return torch.tanh(self.query(h)[:, :, None] + keys[:, None]) @ self.v
        return h.bmm(keys.transpose(1, 2))  # h·e, or h·We

    def forward(self, h: Tensor, prompts: Encoded) -> tuple[Tensor, Tensor]:
        """T decoder states a prompt (B, T, H) give contexts (B, T, H) and weights (B, T, S)."""
        scores = self.score(h, prompts.keys)
        scores = scores.masked_fill(prompts.is_padding, -math.inf)
        weights = scores.softmax(dim=-1)  # equation 7
        context = weights.bmm(prompts.states)
        return context, weights


class LuongAttnDecoderRNN(nn.Module):
    """Writes a reply a token at a time, looking back at the prompt for each.

    `attn_model` is dot, general, concat or none. With `input_feeding`, the hidden state that a
    step returns has one more row: the attentional state, for the next step to read.
    """

    def __init__(
        self,
        attn_model: str,
        embedding: nn.Embedding,
        hidden_size: int,
        output_size: int,
        n_layers: int = 1,
        dropout: float = 0.1,
        *,
        input_feeding: bool = False,
        score_scale: float = 1.0,
    ) -> None:
        super().__init__()
        self.hidden_size, self.output_size, self.n_layers = hidden_size, output_size, n_layers
        self.input_feeding = input_feeding
        self.embedding = embedding
        self.embedding_dropout = Dropout(dropout)
        inputs = embedding.embedding_dim + (hidden_size if input_feeding else 0)
        self.gru = GRU(inputs, hidden_size, n_layers, dropout=dropout if n_layers > 1 else 0)
        attends = attn_model != "none"
        self.attention = LuongAttention(attn_model, hidden_size, score_scale) if attends else None
        self.combine = Linear(2 * hidden_size if attends else hidden_size, hidden_size)
        self.out = Linear(hidden_size, output_size)

    def forward(
        self,
        input_seq: Tensor,
        last_hidden: Tensor,
        encoder_outputs: Tensor,
        *,
        input_lengths: Tensor | Sequence[int] | None = None,
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """The last tokens (1, B) give logits (B, V), the state (layers, B, H), weights (B, 1, S).

        Given the prompts' `input_lengths`, it pays no attention to their padding.
        """
        if input_seq.shape != (1, encoder_outputs.shape[1]):
            raise ValueError(f"A step takes one token a row, (1, B), not {tuple(input_seq.shape)}.")
        embedded = self.embedding_dropout(self.embedding(input_seq[0]))
        prompts = self._encoded(encoder_outputs.transpose(0, 1), input_lengths)
        attentional, hidden, weights = self.step(embedded, last_hidden, prompts)
        logits = self.out(attentional)  # equation 6, before its softmax
        return logits, hidden, weights

    def step(
        self, embedded: Tensor, hidden: Tensor, prompts: Encoded
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """All between embedding and output. A prompt may have several rows, as in a beam."""
        if self.input_feeding:  # section 3.3
            is_first = hidden.shape[0] == self.n_layers
            fed = torch.zeros_like(hidden[-1]) if is_first else hidden[-1]
            embedded = torch.cat([embedded, fed], dim=-1)
        hidden = self.gru.step(embedded, hidden)
        h, context, weights = hidden[-1], None, None
        if self.attention:
            by_prompt = h.view(prompts.states.shape[0], -1, self.hidden_size)
            context, weights = self.attention(by_prompt, prompts)
        attentional = self.attentional(h, context)
        if self.input_feeding:
            hidden = torch.cat([hidden, attentional[None]])
        return attentional, hidden, weights

    def attentional(self, h: Tensor, context: Tensor | None) -> Tensor:
        joined = h if context is None else torch.cat([h, context.view_as(h)], dim=-1)
        return torch.tanh(self.combine(joined))  # equation 5

    def keys(self, states: Tensor) -> Tensor:
        return self.attention.keys(states) if self.attention else states

    def _encoded(self, states: Tensor, lengths: Tensor | Sequence[int] | None) -> Encoded:
        places = torch.arange(states.shape[1], device=states.device)
        ends = torch.as_tensor(len(places) if lengths is None else lengths, device=states.device)
        return Encoded(states, self.keys(states), places >= ends.view(-1, 1, 1))
