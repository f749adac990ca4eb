"""The exported graphs. tests/model holds both engines to the equations, for every option."""

import subprocess
import sys
import tomllib
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from seq2seq_cli import Bot, UserError, train
from seq2seq_cli.bot.engines.onnx_engine import onnx_engine
from seq2seq_cli.bot.engines.torch_engine import torch_engine
from seq2seq_cli.checkpoint import storage
from seq2seq_cli.checkpoint.container import as_array
from seq2seq_cli.corpus.batches import batches_by_area
from seq2seq_cli.files import BUNDLE
from seq2seq_cli.text.special import END
from seq2seq_cli.training.export import graphs

WITHOUT_TORCH = """
import sys
sys.modules.update(dict.fromkeys(["torch", "onnx", "transformers"]))
from seq2seq_cli.cli.main import main
main()
"""


def without_torch(*arguments):
    command = [sys.executable, "-c", WITHOUT_TORCH, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_a_run_answers_without_torch_and_as_it_would_with_it(taught_run, taught, tmp_path):
    assert without_torch("chat", "--checkpoint", taught_run, "hi").stdout == "hello\n"
    bot, bare = Bot.load(taught_run), tmp_path / "bare.safetensors"
    storage.save(bare, replace(bot.checkpoint, graph={}))
    prompts = [*taught, "the weather in Spain", "joke price hi"]
    for ours, torchs in zip(bot.replies(prompts), Bot.load(bare).replies(prompts), strict=True):
        assert (ours.text, ours.confidence) == (torchs.text, pytest.approx(torchs.confidence, 1e-3))

    for command in (["chat", "--checkpoint", bare, "hi"], ["train", "--output", tmp_path]):
        refusal = without_torch(*command)
        assert refusal.returncode == 2 and "torch is not installed" in refusal.stderr


def test_a_failed_export_costs_no_run(taught_file, tmp_path, monkeypatch, notes):
    monkeypatch.delattr(torch.onnx, "export")
    settings = {"kind": "compose", "training.max_steps": 2}
    bot = Bot.load(train(taught_file, tmp_path, settings=settings, observer=notes).folder)
    assert bot.reply("hi").text and not bot.checkpoint.graph and "need torch" in notes.text


@pytest.mark.parametrize("options", [{}, {"normalize": False, "layers": 2, "input_feeding": True}])
def test_int8_moves_scores_little_and_no_prompt_moves_anothers(options, build_network):
    network = build_network(hidden_size=256, noise=0.01, **options)
    graph = graphs(network)
    assert b"MatMulInteger" in graph["step.onnx"].tobytes()
    rng, engine = np.random.default_rng(0), onnx_engine(graph, network.arrays())
    rows = [[*rng.integers(4, 11, rng.integers(1, 20)).tolist(), END] for _ in range(80)]
    prompts, replies = rows[:40], rows[40:]
    together = engine.score(prompts, replies)
    assert together == pytest.approx(torch_engine(network).score(prompts, replies), rel=0.02)
    alone = [engine.score([p], [r])[0] for p, r in zip(prompts, replies, strict=True)]
    assert np.median(abs(together - alone)) < 1e-5


@pytest.mark.parametrize("place", ["initializer", "constant"])
def test_a_graph_cannot_read_another_file(place, taught_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    checkpoint = Bot.load(taught_run).checkpoint
    model = onnx.load_from_string(checkpoint.graph["step.onnx"].tobytes())
    secret = onnx.numpy_helper.from_array(np.ones(1000, np.float32), "secret")
    (tmp_path / "secret").write_bytes(secret.raw_data)
    onnx.external_data_helper.set_external_data(secret, "secret")
    secret.ClearField("raw_data")
    if place == "initializer":
        model.graph.initializer.append(secret)
    else:
        model.graph.node.append(onnx.helper.make_node("Constant", [], ["secret"], value=secret))
    model.graph.node.append(onnx.helper.make_node("Neg", ["secret"], ["leak"]))
    model.graph.output.append(onnx.helper.make_empty_tensor_value_info("leak"))
    graph = {**checkpoint.graph, "step.onnx": as_array(model.SerializeToString())}
    with pytest.raises(UserError, match=r"can't be loaded.*secret"):
        onnx_engine(graph, checkpoint.weights)


def test_the_answering_install_asks_for_the_same_versions():
    project = tomllib.loads((BUNDLE / "pyproject.toml").read_text())["project"]
    _, *requirements = (BUNDLE / "requirements-answering.txt").read_text().splitlines()
    assert requirements and set(requirements) < set(project["dependencies"])


@given(st.lists(st.integers(1, 300), min_size=1), st.integers(1, 9))
def test_no_batch_for_scoring_outgrows_its_area_unless_one_row_does(lengths, most_rows):
    batches = list(batches_by_area(lengths := np.array(lengths), most_rows, 200))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    for batch in batches:
        assert len(batch) == 1 or len(batch) <= min(most_rows, 200 / lengths[batch].max())
