"""The device, and the other processes when torchrun started several."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
import torch.distributed as dist
from torch import nn

from seq2seq_cli.errors import UserError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if _cuda_works() else "cpu"
    if not (_cuda_works() if name == "cuda" else getattr(torch, name).is_available()):
        raise UserError(
            f"training.device is {name}, but torch finds no such device that it can use. Use auto."
        )
    if name != "cuda":
        return torch.device(name)
    workers, cards = int(os.environ.get("LOCAL_WORLD_SIZE", 1)), torch.cuda.device_count()
    if workers > cards:
        raise UserError(
            f"torchrun started {workers} workers, but the GPUs number {cards}. "
            "Lower --nproc-per-node, or set training.device=cpu."
        )
    return torch.device(name, int(os.environ.get("LOCAL_RANK", 0)))


def _cuda_works() -> bool:
    """A card may be present though this build of torch has no kernels for it."""
    try:
        return torch.cuda.is_available() and bool(torch.ones(1, device="cuda").add(1).item())
    except RuntimeError:
        return False


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def is_leader() -> bool:
    """Whether this is the one process that validates, writes and reports."""
    return os.environ.get("RANK", "0") == "0" or "WORLD_SIZE" not in os.environ


@dataclass(frozen=True)
class Workers:
    device: torch.device
    rank: int = 0
    count: int = 1

    def share(self, module: nn.Module) -> nn.Module:
        if self.count == 1:
            return module
        ids = [self.device] if self.device.type == "cuda" else None
        return nn.parallel.DistributedDataParallel(module, ids)

    def largest(self, *values: float) -> list[float]:
        """Each value's maximum over the workers, so that all take the same decisions."""
        if self.count == 1:
            return list(values)
        shared = torch.tensor(values, dtype=torch.float64)
        dist.all_reduce(shared, dist.ReduceOp.MAX)
        return shared.tolist()


@contextmanager
def process_group(device: torch.device) -> Iterator[Workers]:
    """On leaving, the device's random numbers are as the caller had them."""
    borrowed = [] if device.type == "cpu" else [device.index or 0]
    with torch.random.fork_rng(borrowed, device_type=device.type):
        if int(os.environ.get("WORLD_SIZE", 1)) == 1:
            yield Workers(device)
            return
        if device.type == "cuda":
            torch.cuda.set_device(device)
        # Decisions travel as CPU tensors, so that they never wait for a GPU.
        dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
        try:
            yield Workers(device, dist.get_rank(), dist.get_world_size())
        finally:
            dist.destroy_process_group()
