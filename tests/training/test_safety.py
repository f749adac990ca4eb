"""A run is never lost: resuming, signals, kills, failures and several workers."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from filelock import FileLock
from safetensors.torch import load_file

from seq2seq_cli import Bot, UserError, evaluate, train
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.corpus.split import pair_hashes
from seq2seq_cli.training.progress import Observer
from seq2seq_cli.training.trainer import Trainer

SETTINGS = {
    "kind": "compose",
    "training.max_steps": 40,
    "training.validations": 4,
    "model.hidden_size": 16,
    "model.layers": 2,
    "model.dropout": 0.3,
}
LONGER = SETTINGS | {"training.max_steps": 150, "training.validations": 20}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


class StopAfter(Observer):
    def __init__(self, steps):
        self.steps, self.notes = steps, []

    def note(self, message):
        self.notes.append(message)

    def wants_stop(self):
        self.steps -= 1
        return self.steps == 0


def flags(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


def assert_same_weights(folder, other, tolerance=0):
    for name in ("best.safetensors", "last.safetensors"):
        ours, theirs = load_file(folder / name), load_file(other / name)
        torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


@pytest.fixture(scope="module")
def unbroken(sums_file, tmp_path_factory):
    return train(sums_file, tmp_path_factory.mktemp("unbroken"), settings=SETTINGS).folder


@pytest.fixture
def stopped(sums_file, tmp_path):
    """A run stopped after 12 of its 40 steps, on a copy of the corpus."""
    corpus = shutil.copy(sums_file, tmp_path)
    return train(corpus, tmp_path / "run", settings=SETTINGS, observer=StopAfter(12)).folder


@pytest.mark.parametrize("learn_every_pair", [True, False])
def test_resuming_changes_nothing(learn_every_pair, sums_file, tmp_path):
    settings = SETTINGS | {"training.learn_every_pair": learn_every_pair}
    whole = train(sums_file, tmp_path / "whole", settings=settings)
    folder = tmp_path / "broken"
    assert not train(sums_file, folder, settings=settings, observer=StopAfter(7)).finished
    for steps in (13, 1, 99):  # to the end of the split's stage, just past it, and to the end
        broken = train(output=folder, resume=True, observer=StopAfter(steps))
    assert_same_weights(whole.folder, folder)
    assert [r["train_loss"] for r in broken.history] == [r["train_loss"] for r in whole.history]


@pytest.fixture(scope="module")
def longer_run(sums_file, tmp_path_factory):
    return train(sums_file, tmp_path_factory.mktemp("longer"), settings=LONGER).folder


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_prints_the_command_that_resumes(
    number, seq2seq, sums_file, longer_run, tmp_path
):
    command = [sys.executable, "-m", "seq2seq_cli", "train", "--data", sums_file, *flags(LONGER)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", cwd=tmp_path) as child:
        next(line for line in child.stderr if "held-out perplexity" in line)
        child.send_signal(number)
        advice = child.stderr.readlines()[-1].split()
    assert child.returncode == 128 + number and advice[0] == "seq2seq"
    assert Bot.load(tmp_path / "runs/sums").checkpoint.step < 150
    seq2seq(*advice[1:])
    assert_same_weights(tmp_path / "runs/sums", longer_run)
    assert "already trained" in seq2seq(*advice[1:]).stderr


def test_random_kills_lose_nothing():
    script = Path(__file__).with_name("kill_at_random.py")
    subprocess.run([sys.executable, script, "6"], check=True, timeout=600)


def test_a_run_killed_before_its_first_save_starts_again(stopped, unbroken):
    for model_file in stopped.glob("*.safetensors"):
        model_file.unlink()
    train(output=stopped, resume=True)
    assert_same_weights(stopped, unbroken)


def test_a_changed_setting_is_applied_or_refused_and_named(stopped, tmp_path):
    with pytest.raises(
        UserError, match=r"model\.hidden_size is 16 in this model, and can't become 32"
    ):
        train(output=stopped, resume=True, settings={"model.hidden_size": 32})
    before = load_file(stopped / "last.safetensors")["weights.decoder.combine.weight"]
    observer, changes = StopAfter(99), {"training.learning_rate": 1e-12, "training.max_steps": 50}
    run = train(output=stopped, resume=True, settings=changes, observer=observer)
    assert "training.max_steps changes from 40 to 50." in observer.notes
    assert any(note.startswith("training.learning_rate changes") for note in observer.notes)
    after = load_file(stopped / "last.safetensors")["weights.decoder.combine.weight"]
    assert run.history[-1]["step"] == 50 and torch.allclose(before, after)

    with (tmp_path / "sums.tsv").open("a") as corpus:
        corpus.write("one more\tpair\n")
    with pytest.raises(UserError, match="data has changed"):
        train(output=stopped, resume=True)


def test_a_run_is_replaced_only_when_told_and_only_by_a_sound_one(seq2seq, stopped, taught_file):
    before = contents(stopped)
    command = ["train", "--output", stopped, "--data"]
    assert "--overwrite" in seq2seq(*command, taught_file, status=2).stderr
    seq2seq(*command, "missing.tsv", "--overwrite", status=2)
    assert contents(stopped) == before
    train(taught_file, stopped, overwrite=True, settings={"training.max_steps": 1})
    assert Bot.load(stopped).checkpoint.step == 1 and "held-out-pairs.json" not in contents(stopped)


@pytest.mark.parametrize("failure", ["divergence", "stop", "full disk"])
def test_the_old_bot_answers_until_the_one_that_overwrites_it_is_finished(
    failure, taught_run, sums_file, unbroken, tmp_path, monkeypatch
):
    folder = shutil.copytree(taught_run, tmp_path / "run")
    before = contents(folder)
    settings = SETTINGS | ({"training.learning_rate": 9999} if failure == "divergence" else {})
    with monkeypatch.context() as patch, suppress(UserError):
        if failure == "full disk":
            patch.setattr(os, "fsync", Mock(side_effect=[*[None] * 7, OSError(errno.ENOSPC, "")]))
        observer = StopAfter(12 if failure == "stop" else 99)
        train(sums_file, folder, settings=settings, overwrite=True, observer=observer)
    assert contents(folder) == before
    train(output=folder, resume=True)
    if failure == "divergence":  # it left nothing to resume
        assert contents(folder) == before
    else:
        assert_same_weights(folder, unbroken)
        assert evaluate(folder).pairs == 32 and not (folder / ".next").exists()


def test_others_tensorboard_logs_outlast_an_overwrite(taught_file, tmp_path):
    (theirs := tmp_path / "tensorboard" / "events.out.tfevents.1.theirs").parent.mkdir()
    theirs.write_text("theirs")
    settings = SETTINGS | {"training.tensorboard": True, "training.validations": 1}
    for _ in range(2):
        train(taught_file, tmp_path, settings=settings, overwrite=True)
    assert theirs.read_text() == "theirs" and len(list(theirs.parent.iterdir())) == 2


@pytest.mark.parametrize(
    "name", ["config.yaml", "metrics.jsonl", "best.safetensors", "corrections.jsonl"]
)
def test_someone_elses_file_is_not_overwritten(name, taught_file, tmp_path):
    (tmp_path / name).write_text("seed: 3\n")
    with pytest.raises(UserError, match="in the way"):
        train(taught_file, tmp_path, overwrite=True)


def test_two_trainers_cannot_share_a_folder_but_chat_can_read_it(seq2seq, stopped):
    before = contents(stopped)
    with FileLock(stopped / ".lock"):
        assert "in use" in seq2seq("train", "--output", stopped, "--resume", status=2).stderr
        assert Bot.load(stopped).reply("hi").text
    assert contents(stopped) == before


def test_divergence_stops_and_keeps_the_last_good_checkpoint(seq2seq, stopped):
    before = contents(stopped)
    command = ["train", "--output", stopped, "--resume", "--set", "training.learning_rate=9999"]
    assert "diverged" in seq2seq(*command, status=2).stderr
    assert contents(stopped) == before


@posix_only
def test_a_failed_write_stops_and_keeps_the_last_good_checkpoint(stopped):
    before = contents(stopped)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)); "
    code = limit + "from seq2seq_cli.cli.main import main; main()"
    command = [sys.executable, "-c", code, "train", "--output", stopped, "--resume"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert os.strerror(errno.EFBIG) in result.stderr and not list(stopped.glob(".*.part"))
    assert all(contents(stopped)[name] == before[name] for name in before if "safetensors" in name)


def test_lack_of_memory_is_refused_or_explained(stopped, taught_file, tmp_path, monkeypatch):
    with pytest.raises(UserError, match="GB of memory"):
        train(taught_file, tmp_path / "vast", settings={"model.hidden_size": 65536})
    monkeypatch.setattr(Trainer, "learn", lambda *_: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(UserError, match=r"out of memory\. The last checkpoint is kept"):
        train(output=stopped, resume=True)


@posix_only
def test_two_workers_learn_what_one_does_and_resume_its_run(sums_file, tmp_path):
    settings = SETTINGS | {"model.dropout": 0, "training.precision": "float32"}
    settings |= {"training.max_steps": 12, "training.batch_size": 367}  # then a batch of one row
    alone = train(sums_file, tmp_path / "alone", settings=settings)
    shared = train(sums_file, tmp_path / "shared", settings=settings, observer=StopAfter(1))
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone"]
    command = ["--local-addr=127.0.0.1", "-m", "seq2seq_cli", "train", "--resume", "--output"]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    result = subprocess.run(
        [*launcher, *command, shared.folder], capture_output=True, text=True, env=loopback
    )
    assert result.returncode == 0 and result.stderr.count("The bot is in") == 1, result.stderr
    assert_same_weights(alone.folder, shared.folder, tolerance=1e-3)


def test_new_decoding_settings_reach_a_finished_run(taught_run, tmp_path):
    folder = shutil.copytree(taught_run, tmp_path / "copy")
    assert train(output=folder, resume=True, settings={"decoding.fallback": "Pardon?"}).finished
    assert Bot.load(folder).decoding.fallback == "Pardon?"


def test_an_edit_to_the_runs_config_is_applied_and_named(stopped):
    config, observer = stopped / "config.yaml", StopAfter(99)
    config.write_text(config.read_text().replace("max_steps: 40", "max_steps: 15"))
    assert train(output=stopped, resume=True, observer=observer).history[-1]["step"] == 15
    assert "training.max_steps changes from 40 to 15." in observer.notes


def test_leaving_out_the_data_never_puts_small_talk_in_a_runs_place(stopped, tmp_path):
    with pytest.raises(UserError, match="a bot of your own"):
        train(output=stopped, overwrite=True)
    with pytest.raises(UserError, match="no run to resume"):
        train(output=tmp_path / "typo", resume=True)


@pytest.mark.parametrize(
    ("flag", "name"),
    [
        ("--replies", "run/corrections.jsonl"),
        ("--report", "run/held-out-pairs.json"),
        ("--replies", "asked.tgt"),  # read only as the other half of --data
        ("--replies", "sums.tsv"),
    ],
)
def test_evaluate_writes_over_no_corpus_and_no_file_of_the_run(
    flag, name, seq2seq, stopped, tmp_path
):
    (stopped / "corrections.jsonl").write_text('{"prompt": "hi", "reply": "yo"}\n')
    (tmp_path / "asked.src").write_text("What is 1 plus 1?\n")
    (tmp_path / "asked.tgt").write_text("Two, of course.\n")
    before = (tmp_path / name).read_bytes()
    command = ["evaluate", "--checkpoint", stopped, "--data", "asked.src", flag, name]
    refusal = seq2seq(*command, status=2).stderr
    assert (tmp_path / name).read_bytes() == before
    assert "did not write" in refusal


def test_fine_tuning_resumes_exactly_and_holds_out_nothing_that_was_learnt(
    sums_file, unbroken, tmp_path
):
    base, grown = unbroken, tmp_path / "grown.tsv"
    grown.write_text(sums_file.read_text() + "".join(f"new {n}\tnew\n" for n in range(200)))
    tuning = {"start_from": base, "settings": {"training.max_steps": 10}}
    whole = train(grown, tmp_path / "whole", **tuning).folder
    broken = train(grown, tmp_path / "broken", observer=StopAfter(7), **tuning).folder
    assert_same_weights(whole, train(output=broken, resume=True).folder)
    held_out = [
        Pair(tuple(c), r) for c, r in json.loads((whole / "held-out-pairs.json").read_text())
    ]
    assert held_out and not np.isin(pair_hashes(held_out), Bot.load(base).checkpoint.trained).any()


def test_a_stopped_run_answers_with_what_it_learnt_since_its_last_validation(sums_file, tmp_path):
    settings = SETTINGS | {"training.learn_every_pair": False, "training.validations": 4}
    run = train(sums_file, tmp_path, settings=settings, observer=StopAfter(18))
    assert [line["step"] for line in run.history] == [10]
    assert Bot.load(tmp_path).checkpoint.step == 18
