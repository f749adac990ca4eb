"""The output layer and cross-entropy in one pass."""

from typing import Any

import torch
from torch import Tensor

from seq2seq_cli.model.fast.ops import rounded
from seq2seq_cli.model.network import Readout

_CHUNK = 1024  # tokens whose logits exist at one time


def output_loss(readout: Readout, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
    """The summed cross-entropy of the network's `logits`, in less time and memory."""
    device = weight.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else weight.dtype
    operands = (x.to(dtype) for x in (readout.features, weight, bias))
    boosts = (readout.boosts.ids, readout.boosts.values.to(dtype)) if readout.boosts else ()
    with torch.autocast(device, enabled=False):
        loss: Tensor = _OutputLoss.apply(*operands, targets[:, None], *boosts)
    return loss


class _OutputLoss(torch.autograd.Function):
    """Makes the gradients while each chunk's logits are at hand, and keeps only those."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, *rest: Tensor) -> Tensor:
        d_weight, d_bias = torch.zeros_like(weight), torch.zeros_like(bias)
        losses, d_features, d_boosts = [], [], []
        chunks = zip(*(x.split(_CHUNK) for x in (features, *rest)), strict=True)
        for chunk, target, *boosts in chunks:
            rows, x = len(target), rounded(chunk)
            logits = torch.addmm(bias, x, weight.T)
            log_probs = (logits.scatter_add_(1, *boosts) if boosts else logits).log_softmax(dim=1)
            losses.append(right := log_probs.gather(1, target))
            # softmax − one-hot; expm1 keeps the precision of a nearly learnt token
            d_logits = log_probs.exp_().scatter_(1, target, right.expm1())
            d_logits[rows:] = 0
            d_features.append((d_logits @ weight)[:rows])
            d_weight.addmm_(d_logits.T, x)
            d_bias += d_logits.sum(0)
            if boosts:
                d_boosts.append(d_logits.gather(1, boosts[0]))
        ctx.gradients = [torch.cat(d_features), d_weight, d_bias, None]
        ctx.gradients += [None, torch.cat(d_boosts)] if d_boosts else []
        return -torch.cat(losses).sum(dtype=torch.promote_types(features.dtype, torch.float32))

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        return tuple(None if gradient is None else gradient * d_loss for gradient in ctx.gradients)
