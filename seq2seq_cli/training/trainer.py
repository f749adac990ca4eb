"""One step of learning."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from seq2seq_cli.model.fast.packing import to_device
from seq2seq_cli.model.network import Seq2Seq
from seq2seq_cli.settings.schema import Plan
from seq2seq_cli.training.batches import Batch
from seq2seq_cli.training.loss import Objective, draw_shortlist
from seq2seq_cli.training.optimizer import Optimizer
from seq2seq_cli.training.workers import Workers


class Trainer:
    def __init__(
        self, network: Seq2Seq, plan: Plan, token_counts: NDArray[np.float64], workers: Workers
    ) -> None:
        self.network = network.to(workers.device)
        self._objective = workers.share(Objective(network))
        self._seed = plan.seed
        self._workers = workers
        self._rival_weights = token_counts**0.75 if plan.training.softmax == "sampled" else None
        self._is_mixed = plan.training.precision == "bfloat16"
        self._adversarial = plan.training.adversarial
        self._weight_dropout = plan.training.weight_dropout
        self._is_seeded = False
        self.optimizer = Optimizer(network, plan.training)

    def learn(self, batch: Batch, step: int, rate: float) -> Tensor:
        """Returns this worker's loss a token, left on the device so that nothing waits for it."""
        workers, device = self._workers, self._workers.device
        rng = np.random.default_rng([self._seed, step])
        self._seed_dropout(int(rng.integers(2**62)) + workers.rank)
        weights = self._rival_weights
        is_boosted = self.network.mentions or self.network.copying
        needed = batch.replies + (batch.prompts if is_boosted else [])
        shortlist = None if weights is None else draw_shortlist(needed, weights, rng)

        # With fewer rows than workers, the spare ones go through the motions at no weight.
        is_spare = workers.rank >= len(batch.replies)
        mine = slice(0, 1) if is_spare else slice(workers.rank, None, workers.count)
        prompts, replies = batch.prompts[mine], batch.replies[mine]
        # Workers' gradients are averaged, so this makes a mean over all workers' tokens.
        share = 0.0 if is_spare else workers.count / sum(map(len, batch.replies))

        def add_gradients(nudge: Tensor | None) -> Tensor:
            with torch.autocast(device.type, torch.bfloat16, enabled=self._is_mixed):
                loss: Tensor = self._objective(prompts, replies, shortlist, nudge)
            (loss * share).backward()
            return loss.detach()

        with self._dropping_weights(rng):
            if self._adversarial:
                # Learn each prompt again, moved the way that hurts most (Miyato et al. 2017).
                shape = (len(prompts), max(map(len, prompts)), self.network.encoder.hidden_size)
                probe = torch.zeros(shape, device=device, requires_grad=True)
                loss = add_gradients(probe)
                assert probe.grad is not None
                sizes = torch.tensor([self._adversarial * len(row) ** 0.5 for row in prompts])
                direction = F.normalize(probe.grad.flatten(1), eps=1e-20).view(shape)
                add_gradients(direction * to_device(sizes, device)[:, None, None])
            else:
                loss = add_gradients(None)
        self.optimizer.step(rate)
        return loss / sum(map(len, replies))

    @contextmanager
    def _dropping_weights(self, rng: np.random.Generator) -> Iterator[None]:
        """Dropout on the GRUs' recurrent matrices, one mask a batch (Merity et al. 2018).

        It is done in place, so it works with any GRU kernel, and all workers draw the same mask.
        """
        share, dropped = self._weight_dropout, []
        for name, weight in self.network.named_parameters():
            if share and "weight_hh" in name:
                is_kept = rng.random(weight.shape, np.float32) >= share
                mask = to_device(is_kept, weight.device) / (1 - share)
                dropped.append((weight, weight.detach().clone(), mask))
                weight.detach().mul_(mask)
        yield
        for weight, whole, mask in dropped:
            assert weight.grad is not None
            weight.detach().copy_(whole)
            weight.grad.mul_(mask)

    def _seed_dropout(self, seed: int) -> None:
        """On the CPU, each step afresh, which leaves no random state to save.

        On a GPU only once, as each seeding makes cuDNN rebuild its dropout state, and wait.
        """
        device = self._workers.device
        if device.type == "cpu":
            torch.default_generator.manual_seed(seed)
        elif not self._is_seeded:
            getattr(torch, device.type).manual_seed(seed)
            self._is_seeded = True
