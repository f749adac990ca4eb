"""torch's `linear` and `dropout`, arranged to run faster on a CPU.

Fast CPU products come from oneDNN, which compiles a kernel for each new shape at a cost of
milliseconds and megabytes. Rounding the number of rows up keeps the shapes few.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Dropout(nn.Dropout):
    def forward(self, x: Tensor) -> Tensor:
        return dropout(x, self.p, self.training)


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if not (x.ndim == 2 and x.is_cpu and torch.is_autocast_enabled("cpu")):
        return F.linear(x, weight, bias)
    y = F.linear(rounded(x.to(torch.get_autocast_dtype("cpu"))), weight, bias)
    return y if y.shape[0] == x.shape[0] else y[: x.shape[0]]


def full_precision(x: Tensor) -> torch.autocast:
    """For products whose shapes vary: in bfloat16, a CPU would compile a kernel for each."""
    return torch.autocast(x.device.type, enabled=False)


def round_up(rows: int) -> int:
    step = 1 if rows <= 8 else 16 if rows <= 128 else 32 if rows <= 512 else 128
    return -(-rows // step) * step


def rounded(x: Tensor) -> Tensor:
    """`x` with rows of zeros added, up to a round number."""
    missing = round_up(x.shape[0]) - x.shape[0]
    return torch.cat([x, x.new_zeros(missing, x.shape[1])]) if missing else x


def dropout(x: Tensor, share: float, training: bool) -> Tensor:
    if not (training and share):
        return x
    if not x.is_cpu:
        return F.dropout(x, share)
    # Drawing numbers is the cost, so each 64-bit one decides eight units.
    draws = torch.empty(-(-x.numel() // 8), dtype=torch.int64).random_(-(2**63), None)
    dropped = min(255, round(256 * share))
    kept = draws.view(torch.uint8)[: x.numel()].view(x.shape).ge_(dropped)
    return x * kept.to(x.dtype).mul_(256 / (256 - dropped))


def find(wanted: Tensor, listed: Tensor) -> Tensor:
    """Each value's place in an ascending list, or else the last place. ONNX has no searchsorted."""
    last, stride = len(listed) - 1, math.isqrt(len(listed))
    starts = (listed[stride::stride] <= wanted[:, None]).sum(dim=1, keepdim=True) * stride
    places = (starts + torch.arange(stride, device=listed.device)).clamp(max=last)
    return places.masked_fill(listed[places] != wanted[:, None], last).amin(dim=1)
