from types import SimpleNamespace

import pytest
import torch
from torch.testing import assert_close

from seq2seq_cli.training.optimizer import Optimizer

RATE, DECAY = 0.01, 0.2


def updates(network, optimizer):
    """What one step does to each weight, beside its decay and over the rate."""
    settings = {"weight_decay": DECAY, "clip_norm": 1e9, "precision": "float32"}
    before = {name: weight.detach().clone() for name, weight in network.named_parameters()}
    Optimizer(network, SimpleNamespace(optimizer=optimizer, **settings)).step(RATE)
    return {
        name: (before[name] * (1 - RATE * DECAY * (weight.ndim > 1)) - weight.detach()) / RATE
        for name, weight in network.named_parameters()
    }


@pytest.fixture
def network(build_network):
    network = build_network(hidden_size=16, tie_embeddings=False)
    for weight in network.parameters():
        weight.grad = torch.randn_like(weight).sign() * (1 + torch.rand_like(weight))
    return network


def test_muon_evens_out_a_hidden_matrixs_singular_values_and_keeps_its_directions(network):
    matrix = network.decoder.combine.weight
    left, _, right = torch.linalg.svd(matrix.grad, full_matrices=False)
    matrix.grad = left * torch.logspace(2, 1, 16) @ right
    singular_values = left.T @ updates(network, "muon")["decoder.combine.weight"] @ right.T
    assert_close(singular_values, singular_values.diag().diag(), atol=1e-3, rtol=0)
    assert singular_values.diag().min() > 0.6 and singular_values.diag().max() < 1.25


@pytest.mark.parametrize("optimizer", ["muon", "adam"])
def test_adam_takes_the_tables_and_vectors_or_everything(network, optimizer):
    signs = {name: weight.grad.sign() for name, weight in network.named_parameters()}
    steps = updates(network, optimizer)  # Adam's first is the gradient's sign
    by_muon = {name for name in signs if not torch.allclose(steps[name], signs[name], atol=1e-3)}
    hidden = {name for name in signs if "gru.weight" in name}
    hidden |= {"decoder.combine.weight", "decoder.attention.key.weight", "copying.query.weight"}
    assert by_muon == (hidden if optimizer == "muon" else set())


def test_the_average_smooths_out_noise_and_soon_forgets_the_start(network):
    optimizer = Optimizer(network, SimpleNamespace(optimizer="adam"))
    weight = network.embedding.weight.detach()
    for step in range(1, 2001):
        weight.copy_(torch.randn_like(weight) + (5 if step > 600 else -50))
        optimizer.average(step)
    average = optimizer.averages()["embedding.weight"]
    assert average.mean() == pytest.approx(5, abs=0.1) and average.std() < 0.2
