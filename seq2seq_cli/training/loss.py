"""The training loss: output layer and cross-entropy in one pass, over all tokens or a sample."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from seq2seq_cli.model.decoder import Readout
from seq2seq_cli.model.network import Rows, Seq2Seq
from seq2seq_cli.model.ops import rounded
from seq2seq_cli.model.packing import Sequences

_CHUNK = 1024  # tokens whose logits exist at one time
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
        readout: Readout = self.network.decoder(replies, self.network.encode(prompts, nudge))
        targets = replies.pack(replies.ids)
        weight = self.network.decoder.output_weight
        bias: Tensor = self.network.decoder.output_bias
        if shortlist is not None:
            ids, correction = (torch.from_numpy(x).to(device, non_blocking=True) for x in shortlist)
            places = torch.zeros_like(bias, dtype=torch.int64)
            places[ids] = torch.arange(len(ids), device=device)
            weight, bias = weight.index_select(0, ids), bias.index_select(0, ids) + correction
            readout, targets = (
                readout._replace(mentioned=places[readout.mentioned]),
                places[targets],
            )
        return output_loss(readout, weight, bias, targets)


def output_loss(readout: Readout, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
    """The summed cross-entropy of the decoder's `logits`, in less time and memory."""
    device = weight.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else weight.dtype
    operands = (x.to(dtype) for x in (readout.features, readout.boosts, weight, bias))
    with torch.autocast(device, enabled=False):
        loss: Tensor = _OutputLoss.apply(*operands, readout.mentioned, targets[:, None])  # type: ignore[no-untyped-call]
    return loss


class _OutputLoss(torch.autograd.Function):
    """Makes the gradients while each chunk's logits are at hand, and keeps only those."""

    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        features, boosts, weight, bias, mentioned, targets = inputs
        d_weight, d_bias = torch.zeros_like(weight), torch.zeros_like(bias)
        losses, d_features, d_boosts = [], [], []
        chunks = Readout(features, mentioned, boosts).chunks(_CHUNK)
        for chunk, target in zip(chunks, targets.split(_CHUNK), strict=True):
            rows, x = len(target), rounded(chunk.features)
            logits = torch.addmm(bias, x, weight.T).scatter_add_(1, chunk.mentioned, chunk.boosts)
            log_probs = logits.log_softmax(dim=1)
            losses.append(right := log_probs.gather(1, target))
            # softmax − one-hot; expm1 keeps the precision of a nearly learnt token
            d_logits = log_probs.exp_().scatter_(1, target, right.expm1())
            d_logits[rows:] = 0
            d_features.append((d_logits @ weight)[:rows])
            d_boosts.append(d_logits.gather(1, chunk.mentioned))
            d_weight.addmm_(d_logits.T, x)
            d_bias += d_logits.sum(0)
        ctx.save_for_backward(torch.cat(d_features), torch.cat(d_boosts), d_weight, d_bias)
        return -torch.cat(losses).sum(dtype=torch.promote_types(features.dtype, torch.float32))

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        return (*(gradient * d_loss for gradient in ctx.saved_tensors), None, None)
