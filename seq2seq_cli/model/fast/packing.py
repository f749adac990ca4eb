"""Sequences of unequal length: packed for the GRUs and the output, padded only for attention."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from seq2seq_cli.corpus.batches import padded
from seq2seq_cli.model.fast.gru import GRU
from seq2seq_cli.text.special import START


def to_device(array: object, device: torch.device) -> Tensor:
    """Only CUDA is not waited for: MPS may read a temporary's memory after it is freed."""
    return torch.as_tensor(array).to(device, non_blocking=device.type == "cuda")


class Sequences:
    """A batch of token ids, and the moves between (B, T, ...) and packed (N, ...)."""

    def __init__(self, rows: Sequence[Sequence[int]], device: torch.device) -> None:
        ids, lengths = padded(rows)
        is_padding = np.arange(ids.shape[1]) >= lengths[:, None]

        # Packing the numbers 0 … B × T − 1 tells where each packed token comes from.
        grid = torch.arange(ids.size).view(ids.shape)
        places = pack_padded_sequence(
            grid, torch.from_numpy(lengths), batch_first=True, enforce_sorted=False
        )
        on_host = (places.data, places.sorted_indices, places.unsorted_indices, ids, is_padding)
        moved = [to_device(x, device) for x in on_host]
        self._places, order, inverse, self.ids, self.is_padding = moved
        self._layout = (places.batch_sizes, order, inverse)

    @property
    def rows(self) -> Tensor:
        """The row that each packed token belongs to."""
        rows: Tensor = self._places // self.ids.shape[1]
        return rows

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._places)

    def pad(self, packed: Tensor, fill: float = 0) -> Tensor:
        padded = packed.new_full((self.ids.numel(), *packed.shape[1:]), fill)
        return padded.index_copy_(0, self._places, packed).view(*self.ids.shape, *packed.shape[1:])

    def preceding(self, distance: int) -> Tensor:
        """For each packed token, the id `distance` places before it, or START."""
        return self.pack(F.pad(self.ids, (distance, 0), value=START)[:, :-distance])

    def for_gru(self, packed: Tensor) -> PackedSequence:
        return PackedSequence(packed, *self._layout)

    def read_by(self, gru: GRU, packed: Tensor) -> tuple[Tensor, Tensor]:
        outputs, hidden = gru(self.for_gru(packed))
        return outputs.data, hidden


class PaddedSequences:
    """The same moves with the padding left in, so that they can be exported."""

    def __init__(self, ids: Tensor, lengths: Tensor) -> None:
        self.ids, self._lengths = ids, lengths
        self.is_padding = torch.arange(ids.shape[1]) >= lengths[:, None]

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1)

    def pad(self, packed: Tensor, fill: float = 0) -> Tensor:
        return packed.reshape(*self.ids.shape, -1).masked_fill(self.is_padding[:, :, None], fill)

    def read_by(self, gru: GRU, packed: Tensor) -> tuple[Tensor, Tensor]:
        time_first = packed.reshape(*self.ids.shape, gru.input_size).transpose(0, 1)
        outputs, hidden = gru.over_padded(time_first, self._lengths)
        return self.pack(outputs.transpose(0, 1)), hidden


Prompts = Sequences | PaddedSequences
