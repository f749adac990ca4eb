"""Muon for the hidden matrices and AdamW for the rest, and the learning-rate schedule.

torch.optim's classes take over a second to construct, and its Muon always works in bfloat16,
which is some thirty times slower on CPUs without instructions for it.
"""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn.utils import clip_grads_with_norm_, get_total_norm
from torch.optim.adamw import adamw

from seq2seq_cli.checkpoint.container import Arrays
from seq2seq_cli.model.network import Seq2Seq
from seq2seq_cli.settings.schema import TrainingSettings

WARM_UP_STEPS = 20
MOMENTUM = 0.8
_RECENCY = 6
_UNAVERAGED_STEPS = 100  # these learn so fast that an average would only lag
_AVERAGED_EVERY = 4  # steps; more often costs time and gains nothing


def schedule(step: int, fraction: float) -> float:
    """The share of the peak rate: a short warm-up, then a line down to nearly 0."""
    return min(1.0, (step + 1) / WARM_UP_STEPS, max(0.01, 1 - fraction))


class AdamW:
    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        self._weights = dict(weights)
        self.state: dict[str, Tensor] = {}
        for name, weight in weights.items():
            self.state |= {
                f"{part}.{name}": torch.zeros_like(weight) for part in ("mean", "square")
            }
            self.state[f"steps.{name}"] = weight.new_zeros(())

    @torch.no_grad()
    def step(self, rate: float, decay: float) -> None:
        """Apply the gradients, and clear them."""
        means, squares, steps = (
            [self.state[f"{part}.{name}"] for name in self._weights]
            for part in ("mean", "square", "steps")
        )
        weights = list(self._weights.values())
        adamw(
            *(weights, list(map(_taken_gradient, weights)), means, squares, [], steps),
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.99,
            lr=rate,
            weight_decay=decay,
            eps=1e-8,
            maximize=False,
        )


class Optimizer:
    """The network's. It also keeps the average of the weights, which is what a bot is given."""

    def __init__(self, network: Seq2Seq, settings: TrainingSettings) -> None:
        self._settings = settings
        self._weights = weights = dict[str, Tensor](network.named_parameters())
        matrices = set(network.hidden_matrices() if settings.optimizer == "muon" else [])
        self._matrices = [name for name, weight in weights.items() if weight in matrices]
        others = {name: x for name, x in weights.items() if name not in self._matrices}
        self._tables = AdamW({name: x for name, x in others.items() if x.ndim > 1})
        self._vectors = AdamW({name: x for name, x in others.items() if x.ndim == 1})
        self._average = {name: x.detach().clone() for name, x in weights.items()}
        self._state = {f"mean.{name}": torch.zeros_like(weights[name]) for name in self._matrices}
        self._state |= self._tables.state | self._vectors.state
        self._state |= {f"weight.{name}": x.detach() for name, x in weights.items()}

    def arrays(self) -> Arrays:
        return {name: tensor.cpu().numpy() for name, tensor in self._state.items()}

    def load_arrays(self, arrays: Arrays) -> None:
        for name, array in arrays.items():
            self._state[name].copy_(torch.from_numpy(array))

    def averages(self) -> Arrays:
        return {name: x.to("cpu", copy=True).numpy() for name, x in self._average.items()}

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Clip the gradients, apply them, and clear them."""
        limit = self._settings.clip_norm
        norm = get_total_norm([x.grad for x in self._weights.values() if x.grad is not None])
        if not norm.is_cpu or norm > limit:  # on a GPU, asking would mean waiting
            clip_grads_with_norm_(self._weights.values(), limit, norm)
        decay = self._settings.weight_decay
        for name in self._matrices:
            self._muon(name, rate, decay)
        self._tables.step(rate, decay)
        self._vectors.step(rate, 0.0)

    @torch.no_grad()
    def average(self, steps: int) -> None:
        """Over about the last fifth of the steps since the first few (Shamir and Zhang 2013)."""
        count, rest = divmod(max(0, steps - _UNAVERAGED_STEPS), _AVERAGED_EVERY)
        if not rest:
            for name, weight in self._weights.items():
                self._average[name].lerp_(weight, _RECENCY / (count + _RECENCY))

    def _muon(self, name: str, rate: float, decay: float) -> None:
        weight, mean = self._weights[name], self._state[f"mean.{name}"]
        gradient = _taken_gradient(weight)
        mean.lerp_(gradient, 1 - MOMENTUM)
        ahead = gradient.lerp_(mean, MOMENTUM).to(getattr(torch, self._settings.precision))
        stretch = max(1, weight.shape[0] / weight.shape[1]) ** 0.5
        weight.mul_(1 - rate * decay).sub_(_orthogonalized(ahead), alpha=rate * stretch)


def _taken_gradient(weight: Tensor) -> Tensor:
    gradient, weight.grad = weight.grad, None
    assert gradient is not None, "a weight took no part in the loss"
    return gradient


def _orthogonalized(matrix: Tensor) -> Tensor:
    """Push the singular values towards 1 by Newton-Schulz steps (Jordan et al. 2024)."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    x: Tensor = matrix / (torch.linalg.vector_norm(matrix) + 1e-12)
    for _ in range(3):
        gram = x.T @ x if is_tall else x @ x.T
        factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        x = torch.addmm(x, *((x, factor) if is_tall else (factor, x)), beta=3.4445)
    return x
