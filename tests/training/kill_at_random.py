"""Kill training at random moments; each run must open, resume, and end like an unbroken one.

The runs take turns to be new, to overwrite a bot, and to fine-tune one.

python tests/training/kill_at_random.py [KILLS]
"""

import itertools
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from safetensors.torch import load_file
from typer.testing import CliRunner

from seq2seq_cli import Bot
from seq2seq_cli.cli.main import app

# Saving after every step makes many of the kills land in a save.
SETTINGS = ["training.max_steps=30", "training.save_seconds=1e-9", "model.dropout=0.3"]
SETTINGS += ["kind=compose", "model.hidden_size=32"]


def arguments(corpus, folder, *flags):
    given = ["train", "--data", corpus, "--output", folder, *flags]
    return [*map(str, given), *(f"--set={setting}" for setting in SETTINGS)]


def start(corpus, folder, *flags):
    command = [sys.executable, "-m", "seq2seq_cli", *arguments(corpus, folder, *flags)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8")


def wait_for_corpus(child):
    """Until then it is only importing, and has touched nothing."""
    next(line for line in child.stderr if line.startswith("Read "))


def finish(corpus, folder, *flags):
    began = time.monotonic()
    result = CliRunner().invoke(app, arguments(corpus, folder, *flags), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    weights = [load_file(folder / f"{name}.safetensors") for name in ("best", "last")]
    return weights, time.monotonic() - began


def main(kills, work):
    corpus, old_corpus, old = work / "sums.tsv", work / "old.tsv", work / "old"
    corpus.write_text("".join(f"{a} and {b}?\t{a + b}\n" for a in range(15) for b in range(15)))
    old_corpus.write_text("hello\tthe old bot\n")
    finish(old_corpus, old)
    old_model = (old / "best.safetensors").read_bytes()
    fresh, seconds = finish(corpus, work / "unbroken")
    tuned, _ = finish(corpus, work / "tuned", "--from", old)

    rng, done, in_saves, runs = random.Random(0), 0, 0, 0
    for mode in itertools.cycle(["new", "overwrite", "fine-tune"]):
        if done >= kills:
            break
        runs += 1
        folder, base = work / f"run-{runs}", ["--from", old] if mode == "fine-tune" else []
        best = folder / "best.safetensors"
        if mode == "overwrite":
            shutil.copytree(old, folder)

        def flags(folder=folder, best=best, base=base):
            is_untouched = best.is_file() and best.read_bytes() == old_model
            has_begun = (
                any(folder.glob(".*/*.safetensors")) or (folder / ".next/config.yaml").exists()
            )
            return [*base, "--overwrite" if is_untouched and not has_begun else "--resume"]

        for _ in range(min(max(2, kills // 25), kills - done)):
            for draft in folder.rglob(".*.part"):
                draft.write_bytes(b"")  # so that an earlier kill's draft is not counted again
            with start(corpus, folder, *flags()) as child:
                wait_for_corpus(child)
                time.sleep(rng.uniform(0, seconds * 0.7))
                child.kill()
            if child.returncode == 0:
                break  # it finished first
            done += 1
            in_saves += any(draft.stat().st_size for draft in folder.rglob(".*.part"))
            for model_file in folder.rglob("*.safetensors"):
                assert Bot.load(model_file).reply("1 and 2?").text
            if mode == "overwrite":
                assert best.read_bytes() == old_model or Bot.load(best).checkpoint.step == 30
        weights, _ = finish(corpus, folder, *flags())
        torch.testing.assert_close(weights, tuned if base else fresh, rtol=0, atol=0)
        assert (old / "best.safetensors").read_bytes() == old_model
    print(f"{done} kills, {in_saves} in mid-write: all {runs} runs ended like unbroken ones.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 100, Path(scratch))
