"""The decoder (Luong, Pham and Manning 2015). Equation numbers are that paper's."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from seq2seq_cli.config import ModelConfig, chosen
from seq2seq_cli.model.attention import LuongAttention, Memory
from seq2seq_cli.model.embedding import Embedding
from seq2seq_cli.model.gru import GRU
from seq2seq_cli.model.ops import Linear, dropout, linear
from seq2seq_cli.model.packing import Sequences


@dataclass(frozen=True)
class DecoderState:
    """R rows: the same number of replies in progress for each of the memory's B prompts."""

    hidden: Tensor  # (layers, R, H)
    fed: Tensor | None  # the last attentional state (R, H), with input feeding
    memory: Memory

    def select(self, parent_rows: NDArray[np.int64]) -> "DecoderState":
        """The state for a grid (B', K) of present rows; each line of it keeps to one prompt."""
        prompt_count = len(self.memory.states)
        prompts = parent_rows[:, 0] // (self.hidden.shape[1] // prompt_count)
        memory = self.memory
        if prompts.tolist() != list(range(prompt_count)):
            memory = memory.select(torch.from_numpy(prompts).to(self.hidden.device))
        rows = torch.from_numpy(parent_rows.ravel()).to(self.hidden.device)
        fed = None if self.fed is None else self.fed.index_select(0, rows)
        return DecoderState(self.hidden.index_select(1, rows), fed, memory)


class LuongAttnDecoderRNN(nn.Module):
    def __init__(self, embedding: Embedding, config: ModelConfig) -> None:
        super().__init__()
        vocabulary_size, width = embedding.weight.shape
        self.embedding = embedding
        self.input_feeding = config.input_feeding
        self.dropout = chosen(config.dropout)
        self.gru = GRU(
            2 * width if config.input_feeding else width,
            width,
            config.layers,
            dropout=self.dropout if config.layers > 1 else 0.0,
        )
        attends = config.attention != "none"
        self.attention = (
            LuongAttention(config.attention, width, scaled=config.normalize) if attends else None
        )
        self.combine = Linear(2 * width if attends else width, width)
        self.norm = nn.LayerNorm(width) if config.normalize else nn.Identity()
        self.untied_weight = (
            None
            if config.tie_embeddings
            else nn.Parameter(torch.randn(vocabulary_size, width) * width**-0.5)
        )
        self.output_bias = nn.Parameter(torch.zeros(vocabulary_size))

    @property
    def output_weight(self) -> Tensor:
        return self.embedding.weight if self.untied_weight is None else self.untied_weight

    def start(self, states: Tensor, final: Tensor, prompts: Sequences) -> DecoderState:
        """The state before the first token, from what the encoder gives."""
        if self.attention is None:
            nothing = states.new_empty(len(prompts.ids), 0, 0)
            memory = Memory(nothing, nothing, nothing)
        else:
            memory = self.attention.remember(states, prompts)
        return DecoderState(
            final, torch.zeros_like(final[0]) if self.input_feeding else None, memory
        )

    def step(self, last_ids: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState, Tensor]:
        """One token a row, (R, 1), gives logits (R, V), the new state and weights (R, S)."""
        if last_ids.shape != (state.hidden.shape[1], 1):
            raise ValueError(f"A step takes one token for each row, not {tuple(last_ids.shape)}.")
        a, state, weights = self._advance(self.embedding(last_ids[:, 0]), state)
        return self.logits(self._features(a)), state, weights

    def forward(self, last_ids: Tensor, replies: Sequences, state: DecoderState) -> Tensor:
        """Every step at once: packed previous tokens (N) give what `logits` reads (N, H)."""
        embedded = replies.for_gru(self.embedding(last_ids))
        if self.input_feeding:
            return self._features(self._unroll(embedded, state))
        h = self.gru(embedded, state.hidden)[0].data
        if self.attention is None:
            return self._features(self._attentional(h, None))
        contexts, _ = self.attention(h, state.memory, replies.pad)
        return self._features(self._attentional(h, replies.pack(contexts)))

    def logits(self, features: Tensor) -> Tensor:
        return linear(features, self.output_weight, self.output_bias)  # equation 6

    def _attentional(self, h: Tensor, context: Tensor | None) -> Tensor:
        joined = h if context is None else torch.cat([h, context.to(h.dtype)], dim=-1)
        return torch.tanh(self.combine(joined))  # equation 5

    def _features(self, a: Tensor) -> Tensor:
        return dropout(self.norm(a), self.dropout, self.training)

    def _advance(self, inputs: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState, Tensor]:
        if state.fed is not None:
            inputs = torch.cat([inputs, state.fed], dim=-1)  # section 3.3
        hidden = self.gru.step(inputs, state.hidden)
        h = hidden[-1]
        if self.attention is None:
            a, weights = self._attentional(h, None), h[:, :0]
        else:
            by_prompt = (state.memory.states.shape[0], -1, h.shape[1])
            contexts, weights = self.attention(h, state.memory, lambda rows: rows.view(by_prompt))
            a, weights = self._attentional(h, contexts.view_as(h)), weights.flatten(0, 1)
        return a, DecoderState(hidden, a if self.input_feeding else None, state.memory), weights

    def _unroll(self, embedded: nn.utils.rnn.PackedSequence, state: DecoderState) -> Tensor:
        """Input feeding needs each step's result for the next. Rows leave as their replies end."""
        order = embedded.sorted_indices
        assert order is not None and state.fed is not None
        hidden, a, memory = state.hidden[:, order], state.fed, state.memory.select(order)
        outputs = []
        for inputs in embedded.data.split(embedded.batch_sizes.tolist()):
            if (rows := len(inputs)) < len(a):
                hidden, a = hidden[:, :rows], a[:rows]
                memory = Memory(*(part[:rows] for part in memory))
            a, state, _ = self._advance(inputs, DecoderState(hidden, a, memory))
            hidden = state.hidden
            outputs.append(a)
        return torch.cat(outputs)
