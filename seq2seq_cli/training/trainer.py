"""One step of learning."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from seq2seq_cli.config import Config
from seq2seq_cli.model.network import Seq2Seq
from seq2seq_cli.training.lessons import Batch
from seq2seq_cli.training.loss import Objective, draw_shortlist
from seq2seq_cli.training.optimizer import Optimizer
from seq2seq_cli.training.workers import Workers


class Trainer:
    def __init__(
        self, network: Seq2Seq, config: Config, token_counts: NDArray[np.float64], workers: Workers
    ) -> None:
        self._network = network.to(workers.device)
        self._objective = workers.share(Objective(network))
        self._seed = config.seed
        self._workers = workers
        self._rival_weights = token_counts**0.75 if config.training.softmax == "sampled" else None
        self._is_mixed = config.training.precision == "bfloat16"
        self.optimizer = Optimizer(network, config.training)

    def learn(self, batch: Batch, step: int, rate: float) -> Tensor:
        """Returns this worker's loss a token, left on the device so that nothing waits for it."""
        workers, device = self._workers, self._workers.device
        # Seeding each step afresh leaves no random state to save, on any device.
        rng = np.random.default_rng([self._seed, step])
        _seed_dropout(device, int(rng.integers(2**62)) + workers.rank)
        weights = self._rival_weights
        shortlist = None if weights is None else draw_shortlist(batch.replies, weights, rng)

        # With fewer rows than workers, the spare ones go through the motions at no weight.
        is_spare = workers.rank >= len(batch.replies)
        mine = slice(0, 1) if is_spare else slice(workers.rank, None, workers.count)
        if not self._network.training:
            self._network.train()
        with torch.autocast(device.type, torch.bfloat16, enabled=self._is_mixed):
            loss: Tensor = self._objective(batch.prompts[mine], batch.replies[mine], shortlist)
        # Workers' gradients are averaged, so this makes a mean over all workers' tokens.
        share = 0.0 if is_spare else workers.count / sum(map(len, batch.replies))
        (loss * share).backward()
        self.optimizer.step(rate)
        return loss.detach() / sum(map(len, batch.replies[mine]))


def _seed_dropout(device: torch.device, seed: int) -> None:
    if device.type == "cpu":
        torch.default_generator.manual_seed(seed)
    else:
        getattr(torch, device.type).manual_seed(seed)
