"""The training loss: cross-entropy over all tokens, or over a sample of them."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from seq2seq_cli.model.fast.output_loss import output_loss
from seq2seq_cli.model.fast.packing import Sequences, to_device
from seq2seq_cli.model.network import Readout, Seq2Seq
from seq2seq_cli.model.output_addons import Boosts
from seq2seq_cli.text.tokenizer import Rows

_RIVALS = 384  # tokens drawn to stand for the rest of the vocabulary


class Shortlist(NamedTuple):
    """The tokens that one step's softmax runs over."""

    ids: NDArray[np.int64]  # ascending
    correction: NDArray[np.float32]  # −log of each one's chance to be listed


def draw_shortlist(
    needed: Rows, weights: NDArray[np.float64], rng: np.random.Generator
) -> Shortlist | None:
    """The `needed` tokens, and rivals drawn by `weights`; None if that would save little.

    Priority sampling (Duffield et al. 2007) leaves the softmax's denominator unbiased.
    """
    targets = np.unique(np.concatenate(needed))
    size = -(-(len(targets) + _RIVALS) // 128) * 128  # few distinct shapes keep kernels cached
    if size > 0.8 * len(weights):
        return None
    priorities = weights / (1 - rng.random(len(weights)))
    priorities[targets] = np.inf
    order = np.argpartition(-priorities, size)
    ids, threshold = np.sort(order[:size]), priorities[order[size]]
    chances = np.where(np.isinf(priorities[ids]), 1, np.minimum(1, weights[ids] / threshold))
    return Shortlist(ids, -np.log(chances).astype(np.float32))


class Objective(nn.Module):
    """The summed loss of a batch. A module, so that DistributedDataParallel can wrap it."""

    def __init__(self, network: Seq2Seq) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, prompts: Rows, reply_rows: Rows, shortlist: Shortlist | None, nudge: Tensor | None
    ) -> Tensor:
        device = self.network.device
        replies = Sequences(reply_rows, device)
        state = self.network.encode(Sequences(prompts, device), nudge)
        readout: Readout = self.network(replies, state)
        targets = replies.pack(replies.ids)
        weight: Tensor = self.network.decoder.out.weight
        bias: Tensor = self.network.decoder.out.bias
        if shortlist is not None:
            ids, correction = (to_device(x, device) for x in shortlist)
            places = torch.zeros_like(bias, dtype=torch.int64)
            places[ids] = torch.arange(len(ids), device=device)
            weight, bias = weight.index_select(0, ids), bias.index_select(0, ids) + correction
            targets = places[targets]
            if boosts := readout.boosts:
                readout = readout._replace(boosts=Boosts(places[boosts.ids], boosts.values))
        return output_loss(readout, weight, bias, targets)
