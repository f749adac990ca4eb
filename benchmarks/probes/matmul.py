"""The machine's limit: GFLOP/s in a large matrix product."""

import torch

from benchmarks.probes import answer_with, fastest

SIDE = 2048


def gigaflops(precision: str, repeats: int) -> float:
    matrix = torch.randn(SIDE, SIDE, dtype=getattr(torch, precision))
    seconds, _ = fastest(repeats, torch.mm, matrix, matrix)
    return 2 * SIDE**3 / seconds / 1e9


if __name__ == "__main__":
    answer_with(gigaflops)
