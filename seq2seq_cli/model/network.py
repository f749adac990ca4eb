"""The network that is trained: the encoder and decoder of luong.py, with add-ons round them."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from seq2seq_cli.model.architecture import Architecture
from seq2seq_cli.model.fast.ops import Dropout, full_precision
from seq2seq_cli.model.fast.packing import Prompts, Sequences
from seq2seq_cli.model.fast.teacher_forcing import attentional_states
from seq2seq_cli.model.input_addons import Bigrams, LetterGroups
from seq2seq_cli.model.luong import Encoded, EncoderRNN, LuongAttnDecoderRNN
from seq2seq_cli.model.output_addons import Boosts, Copying, Mentions
from seq2seq_cli.text.special import START


class DecoderState(NamedTuple):
    """R rows: the same number of replies in progress for each of B prompts."""

    hidden: Tensor  # (layers, R, H)
    last_ids: Tensor  # (R)
    prompt_ids: Tensor  # (R, S)
    matched: Tensor  # for copying (R, S)
    prompts: Encoded


class Readout(NamedTuple):
    """What makes the logits of N steps."""

    features: Tensor  # (N, H)
    boosts: Boosts | None


class Seq2Seq(nn.Module):
    def __init__(self, pieces: Sequence[bytes], shape: Architecture, dropout: float = 0) -> None:
        super().__init__()
        size, width = len(pieces), shape.hidden_size
        self.shape = shape
        self.embedding = nn.Embedding(size, width)
        self.encoder = EncoderRNN(
            size,
            width,
            self.embedding,
            shape.layers,
            dropout,
            bidirectional=shape.bidirectional,
            directions=shape.directions,
        )
        is_scaled = shape.normalize and shape.attention != "concat"
        self.decoder = LuongAttnDecoderRNN(
            shape.attention,
            self.embedding,
            width,
            size,
            shape.layers,
            dropout,
            input_feeding=shape.input_feeding,
            score_scale=3 / math.sqrt(width) if is_scaled else 1.0,
        )
        self.dropout = Dropout(dropout)

        buckets = shape.spelling_buckets
        self.letter_groups = LetterGroups(pieces, buckets, width) if buckets else None
        self.bigrams = Bigrams(shape.bigrams, width, dropout) if shape.bigrams else None
        self.norm = nn.LayerNorm(width) if shape.normalize else nn.Identity()
        self.mentions = Mentions(size, width) if shape.mentions else None
        self.copying = Copying(width) if shape.copying else None

        # Small rows suit the output layer that may share them; the GRUs want them larger.
        self.embedding_scale = 8.0 if shape.normalize else 1.0
        nn.init.normal_(self.embedding.weight, std=width**-0.5 if shape.normalize else 1.0)
        nn.init.normal_(self.decoder.out.weight, std=width**-0.5)
        nn.init.zeros_(self.decoder.out.bias)
        if shape.tie_embeddings:
            self.decoder.out.weight = self.embedding.weight

    def encode(self, prompts: Prompts, nudge: Tensor | None = None) -> DecoderState:
        """The state before a reply. `nudge` (B, S, H) moves each embedding, in its own size."""
        extra = self.letter_groups(prompts) if self.letter_groups else None
        embedded = self._embed(prompts.pack(prompts.ids), extra)
        if nudge is not None:
            embedded = embedded + prompts.pack(nudge) * embedded.detach().norm(dim=1, keepdim=True)
        states, hidden = self.encoder.merge_directions(*prompts.read_by(self.encoder.gru, embedded))
        if self.shape.pooling:  # a telling word reaches the decoder wherever it stands
            hidden = hidden + prompts.pad(states, fill=-math.inf).amax(dim=1)
        states, keys = (prompts.pad(x.float()) for x in (states, self.decoder.keys(states)))
        encoded = Encoded(states, keys, prompts.is_padding[:, None])
        first_ids = torch.full_like(prompts.ids[:, 0], START)
        return DecoderState(hidden, first_ids, prompts.ids, torch.zeros_like(prompts.ids), encoded)

    def step(self, ids: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState, Tensor | None]:
        """One token a row (R) gives logits (R, V), the new state and weights (B, R / B, S)."""
        embedded = self._embed_reply(state.last_ids, ids)
        attentional, hidden, weights = self.decoder.step(embedded, state.hidden, state.prompts)
        features, matched, copies = self._features(attentional), state.matched, None
        if self.copying:
            matched = Copying.advance(matched, state.prompt_ids, ids)
            count = state.prompts.states.shape[0]
            steps, places = (x.view(count, -1, x.shape[1]) for x in (features, matched))
            copies = self._copies(steps, places, state).flatten(0, 1)
        logits = self.logits(self._readout(features, state.prompt_ids, copies))
        return logits, state._replace(hidden=hidden, last_ids=ids, matched=matched), weights

    def forward(self, replies: Sequences, state: DecoderState) -> Readout:
        """Every step of whole replies at once, for each packed token."""
        embedded = self._embed_reply(replies.preceding(2), replies.preceding(1))
        states = attentional_states(self.decoder, embedded, replies, state.hidden, state.prompts)
        features, copies = self._features(states), None
        if self.copying:
            matched = [state.matched]
            for ids in replies.ids.T[:-1]:
                matched.append(Copying.advance(matched[-1], state.prompt_ids, ids))
            copies = replies.pack(
                self._copies(replies.pad(features), torch.stack(matched, 1), state)
            )
        return self._readout(features, state.prompt_ids[replies.rows], copies)

    def logits(self, readout: Readout) -> Tensor:
        logits: Tensor = self.decoder.out(readout.features)
        return logits.scatter_add_(1, *readout.boosts) if readout.boosts else logits

    @property
    def device(self) -> torch.device:
        return self.embedding.weight.device

    def hidden_matrices(self) -> list[Tensor]:
        """The weights that map states to states, as against tables of tokens and vectors."""
        layers = (m for m in self.modules() if isinstance(m, nn.GRU | nn.Linear))
        inner = (layer.parameters() for layer in layers if layer is not self.decoder.out)
        return [weight for weight in chain(*inner) if weight.ndim == 2]

    def arrays(self) -> dict[str, NDArray[Any]]:
        """A copy of all that has been learnt, with each shared weight once."""
        return {name: x.to("cpu", copy=True).numpy() for name, x in self._learnt().items()}

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        for name, tensor in self._learnt().items():
            tensor.copy_(torch.from_numpy(arrays[name]))

    def _learnt(self) -> dict[str, Tensor]:
        names = dict(self.named_parameters()) | dict(self.named_buffers())
        return {name: tensor for name, tensor in self.state_dict().items() if name in names}

    def _embed(self, ids: Tensor, extra: Tensor | None) -> Tensor:
        vectors = self.embedding.weight.index_select(0, ids)  # its gradient beats nn.Embedding's
        if extra is not None:
            vectors = vectors + extra
        embedded: Tensor = self.dropout(vectors * self.embedding_scale)
        return embedded

    def _embed_reply(self, earlier_ids: Tensor, ids: Tensor) -> Tensor:
        return self._embed(ids, self.bigrams(earlier_ids, ids) if self.bigrams else None)

    def _features(self, attentional: Tensor) -> Tensor:
        features: Tensor = self.dropout(self.norm(attentional))
        return features

    def _copies(self, features: Tensor, matched: Tensor, state: DecoderState) -> Tensor:
        assert self.copying
        states = state.prompts.states
        prompt_ids = state.prompt_ids.view(states.shape[0], -1, states.shape[1])[:, 0]
        with full_precision(features):
            copies: Tensor = self.copying(
                features.to(states.dtype), matched, states, prompt_ids, self.decoder.out
            )
        return copies

    def _readout(self, features: Tensor, prompt_ids: Tensor, boosts: Tensor | None) -> Readout:
        if self.mentions:
            mentions = self.mentions(features, prompt_ids)
            boosts = mentions if boosts is None else mentions + boosts
        return Readout(features, None if boosts is None else Boosts(prompt_ids, boosts))
