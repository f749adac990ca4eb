"""torch's `linear` and `dropout`, arranged to run faster on a CPU.

Fast CPU products come from oneDNN, which compiles a kernel for each new shape at a cost of
milliseconds and megabytes. Rounding the number of rows up keeps the shapes few.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_SMALL_PRODUCT = 500_000  # multiplications; below this, calling oneDNN costs more than it saves


class Dropout(nn.Dropout):
    def forward(self, x: Tensor) -> Tensor:
        return dropout(x, self.p, self.training)


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if x.ndim != 2:
        return F.linear(x, weight, bias)
    is_worth_it = x.shape[0] * weight.numel() > _SMALL_PRODUCT and not torch.is_grad_enabled()
    if is_worth_it and (prepacked := getattr(weight, "prepacked", None)) is not None:
        y = torch.ops.mkldnn._linear_pointwise.default(rounded(x), prepacked, bias, "none", [], "")
    elif x.is_cpu and torch.is_autocast_enabled("cpu"):
        y = F.linear(rounded(x.to(torch.get_autocast_dtype("cpu"))), weight, bias)
    else:
        return F.linear(x, weight, bias)
    result: Tensor = y if y.shape[0] == x.shape[0] else y[: x.shape[0]]
    return result


def full_precision(x: Tensor) -> torch.autocast:
    """For products whose shapes vary: in bfloat16, a CPU would compile a kernel for each."""
    return torch.autocast(x.device.type, enabled=False)


def prepack(weight: Tensor) -> None:
    """Keep a copy in oneDNN's layout for `linear` to use. The weight must never change again."""
    is_avx = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if is_avx and torch.backends.mkldnn.is_available():
        vars(weight)["prepacked"] = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), 64)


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
