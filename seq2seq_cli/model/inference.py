"""The network as two functions of plain tensors. Engines run these, in torch or exported."""

import torch
from torch import Tensor, nn

from seq2seq_cli.model.fast.packing import PaddedSequences
from seq2seq_cli.model.luong import Encoded
from seq2seq_cli.model.network import DecoderState, Seq2Seq


class _Part(nn.Module):
    def __init__(self, network: Seq2Seq) -> None:
        super().__init__()
        self.network = network
        self.eval()


class Encode(_Part):
    def forward(self, ids: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        """Padded prompts (B, S) give the decoder's first state, and what it attends to."""
        hidden, _, _, _, prompts = self.network.encode(PaddedSequences(ids, lengths))
        if self.network.decoder.input_feeding:  # so that every step takes the same shape
            hidden = torch.cat([hidden, torch.zeros_like(hidden[:1])])
        return hidden, *prompts


class Step(_Part):
    def forward(
        self,
        ids: Tensor,
        hidden: Tensor,
        last_ids: Tensor,
        prompt_ids: Tensor,
        matched: Tensor,
        *prompts: Tensor,
    ) -> tuple[Tensor, ...]:
        """A token and a `DecoderState` give log p (R, V), what changed, and any attention."""
        state = DecoderState(hidden, last_ids, prompt_ids, matched, Encoded(*prompts))
        logits, state, weights = self.network.step(ids, state)
        return (
            logits.log_softmax(1),
            state.hidden,
            state.matched,
            *([] if weights is None else [weights]),
        )
