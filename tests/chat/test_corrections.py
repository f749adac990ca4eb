import shlex
from pathlib import Path

import pytest

from seq2seq_cli.bot.corrections import add_to_log
from seq2seq_cli.chat.teaching import training_command
from seq2seq_cli.checkpoint.schema import Correction
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.corpus.loader import load_corpus
from seq2seq_cli.settings.schema import DataSettings


@pytest.fixture
def model(tmp_path):
    return tmp_path / "bot.safetensors"


def record(model, context, reply):
    add_to_log(
        log := model.with_name("corrections.jsonl"),
        [Correction(Pair(tuple(context), reply), ["old"])],
    )
    return log


def learnt(path, context_turns=1):
    return load_corpus([path], DataSettings()).pairs(context_turns)


def test_a_newer_correction_replaces_the_older(model):
    record(model, ["hi"], "first")
    record(model, ["bye"], "so long")
    assert learnt(record(model, ["Hi!"], "second")) == [(("bye",), "so long"), (("Hi!",), "second")]


@pytest.mark.parametrize("twins", [("Is 1.5 mg safe?", "Is 15 mg safe?"), ("At -5?", "At 5?")])
def test_a_point_or_a_sign_makes_another_question(model, twins):
    record(model, twins[:1], "yes")
    assert learnt(record(model, twins[1:], "no")) == [(twins[:1], "yes"), (twins[1:], "no")]


@pytest.mark.parametrize("context", [("hello", "why?"), ("hi", "hello", "why?")])
def test_earlier_turns_are_context_and_not_lessons(model, context):
    assert learnt(record(model, context, "because"), len(context)) == [(context, "because")]


def test_lines_written_by_others_are_kept(model):
    theirs = b'{"prompt": "hi", "reply": "yo"}\n[1]\n\xff no line break'
    model.with_name("corrections.jsonl").write_bytes(theirs)
    assert record(model, ["hi"], "hello").read_bytes().startswith(theirs + b"\n{")


@pytest.mark.parametrize(
    ("file", "base", "output"),
    [
        ("best.safetensors", "runs/a b-taught", "runs/a b-taught-2"),
        ("last.safetensors", "runs/a b-taught/last.safetensors", "runs/a b-taught-2"),
        ("copy.safetensors", "runs/a b-taught/copy.safetensors", "runs/copy-taught"),
    ],
)
def test_the_command_tunes_this_model_into_a_free_folder(tmp_path, monkeypatch, file, base, output):
    monkeypatch.chdir(tmp_path)
    (run := Path("runs/a b-taught")).mkdir(parents=True)
    for name in ("config.yaml", "best.safetensors", file):
        (run / name).touch()
    paths = [Path(word) for word in shlex.split(training_command(run / file))[3::2]]
    log = "copy.corrections.jsonl" if file == "copy.safetensors" else "corrections.jsonl"
    assert paths == [Path(base), run / log, Path(output)]
