import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from seq2seq_cli import Bot, train
from seq2seq_cli.model.fast.output_loss import output_loss
from seq2seq_cli.model.fast.packing import Sequences
from seq2seq_cli.model.network import Readout
from seq2seq_cli.model.output_addons import Boosts
from seq2seq_cli.text.special import END
from seq2seq_cli.training.loss import Objective, Shortlist, draw_shortlist


@pytest.mark.parametrize("tokens", [1, 37, 1100])
def test_the_fused_loss_equals_cross_entropy_in_values_and_gradients(tokens):
    torch.manual_seed(0)
    shapes = [(tokens, 6), (tokens, 3), (11, 6), (11,)]
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    targets = torch.randint(11, (tokens,))
    features, boosts, weight, bias = inputs
    mentioned = torch.randint(11, boosts.shape)
    ours = output_loss(Readout(features, Boosts(mentioned, boosts)), weight, bias, targets)
    logits = F.linear(features, weight, bias).scatter_add(1, mentioned, boosts)
    theirs = F.cross_entropy(logits, targets, reduction="sum")
    assert_close(ours, theirs)
    assert_close(torch.autograd.grad(ours / 3, inputs), torch.autograd.grad(theirs / 3, inputs))


def test_a_shortlist_holds_the_targets_and_estimates_the_whole_denominator():
    rng = np.random.default_rng(0)
    weights, scores = 1 / np.arange(1, 3001) ** 0.75, rng.random(3000)
    estimates = []
    for _ in range(300):
        ids, correction = draw_shortlist([[5, 2999], [7]], weights, rng)
        assert len(ids) < 1000 and correction[np.isin(ids, [5, 7, 2999])].tolist() == [0, 0, 0]
        estimates.append((scores[ids] * np.exp(correction)).sum())
    assert np.mean(estimates) == pytest.approx(scores.sum(), rel=0.01)


@pytest.mark.parametrize("mentions", [False, True])
def test_the_sampled_loss_is_the_softmax_over_its_shortlist_with_corrected_logits(
    build_network, mentions
):
    network = build_network(mentions=mentions)
    prompts, replies = [[9, 10, END], [7, END]], [[10, END], [7, 9, END]]
    ids, correction = np.array([0, END, 5, 7, 9, 10]), np.float32([1.5, 0, 0.7, 0, 0, 0])
    offsets = torch.full((11,), -torch.inf)
    offsets[ids] = torch.from_numpy(correction)
    packed = Sequences(replies, network.device)
    logits = network.logits(network(packed, network.encode(Sequences(prompts, network.device))))
    targets, objective = packed.pack(packed.ids), Objective(network)
    sampled = objective(prompts, replies, Shortlist(ids, correction), None)
    assert_close(sampled, F.cross_entropy(logits + offsets, targets, reduction="sum"))
    exact = objective(prompts, replies, None, None)
    assert_close(exact, F.cross_entropy(logits, targets, reduction="sum"))


def test_dropped_weights_learn_nothing_in_that_step_and_are_put_back(sums_file, tmp_path):
    def after_a_step(rate):
        settings = {"kind": "compose", "model.hidden_size": 32, "training.max_steps": 1}
        settings |= {"training.optimizer": "adam", "training.weight_decay": 0}
        settings |= {"training.weight_dropout": 0.3, "training.learning_rate": rate}
        folder = train(sums_file, tmp_path / str(rate), settings=settings).folder
        return Bot.load(folder).checkpoint.weights["decoder.gru.weight_hh_l0"]

    before, after = after_a_step(1e-30), after_a_step(0.1)
    assert (before == after).mean() == pytest.approx(0.3, abs=0.04) and after.all()
