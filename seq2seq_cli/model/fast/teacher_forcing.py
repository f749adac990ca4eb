"""The decoder's steps for whole replies at once, with no work spent on padding."""

import torch
from torch import Tensor

from seq2seq_cli.model.fast.ops import full_precision
from seq2seq_cli.model.fast.packing import Sequences
from seq2seq_cli.model.luong import Encoded, LuongAttnDecoderRNN


def attentional_states(
    decoder: LuongAttnDecoderRNN,
    embedded: Tensor,
    replies: Sequences,
    hidden: Tensor,
    prompts: Encoded,
) -> Tensor:
    """What `decoder.step` gives for each of the packed inputs (N, H)."""
    packed = replies.for_gru(embedded)
    if not decoder.input_feeding:
        h = decoder.gru(packed, hidden)[0].data
        contexts = _contexts(decoder, replies.pad(h), prompts)
        return decoder.attentional(h, None if contexts is None else replies.pack(contexts))

    # Each step needs the last one's result. Rows leave as their replies end.
    order = packed.sorted_indices
    hidden, prompts = hidden[:, order], Encoded(*(part[order] for part in prompts))
    states = [torch.zeros_like(hidden[0])]
    for inputs in embedded.split(packed.batch_sizes.tolist()):
        if (rows := len(inputs)) < hidden.shape[1]:
            hidden, prompts = hidden[:, :rows], Encoded(*(part[:rows] for part in prompts))
        hidden = decoder.gru.step(torch.cat([inputs, states[-1][:rows]], dim=-1), hidden)
        h = hidden[-1]
        states.append(decoder.attentional(h, _contexts(decoder, h[:, None], prompts)))
    return torch.cat(states[1:])


def _contexts(decoder: LuongAttnDecoderRNN, h: Tensor, prompts: Encoded) -> Tensor | None:
    if decoder.attention is None:
        return None
    with full_precision(h):
        contexts: Tensor = decoder.attention(h.to(prompts.keys.dtype), prompts)[0]
    return contexts.to(h.dtype)
