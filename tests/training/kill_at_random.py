"""Kill training at random moments; each run must open, resume, and end like an unbroken one.

python tests/training/kill_at_random.py [KILLS]
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from safetensors.torch import load_file

from seq2seq_cli import Bot

# Saving after every step makes many of the kills land in a save.
SETTINGS = ["training.max_steps=30", "training.save_seconds=1e-9", "model.dropout=0.3"]


def start(corpus, folder):
    command = [sys.executable, "-m", "seq2seq_cli", "train", "--data", corpus, "--output", folder]
    command += ["--resume", *(f"--set={setting}" for setting in SETTINGS)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8")


def wait_for_corpus(child):
    """Until then it is only importing, and has touched nothing."""
    next(line for line in child.stderr if line.startswith("Read "))


def finish(corpus, folder):
    child = start(corpus, folder)
    wait_for_corpus(child)
    began = time.monotonic()
    errors = child.communicate()[1]
    assert child.returncode == 0, errors
    weights = [load_file(folder / f"{name}.safetensors") for name in ("best", "last")]
    return weights, time.monotonic() - began


def main(kills, work):
    corpus = work / "sums.tsv"
    corpus.write_text("".join(f"{a} and {b}?\t{a + b}\n" for a in range(15) for b in range(15)))
    expected, seconds = finish(corpus, work / "unbroken")
    rng, done, in_saves, runs = random.Random(0), 0, 0, 0
    while done < kills:
        runs += 1
        folder = work / f"run-{runs}"
        for _ in range(min(4, kills - done)):
            for draft in folder.glob(".*.part"):
                draft.write_bytes(b"")  # so that an earlier kill's draft is not counted again
            with start(corpus, folder) as child:
                wait_for_corpus(child)
                time.sleep(rng.uniform(0, seconds / 2))
                child.kill()
            if child.returncode == 0:
                break  # it finished first
            done += 1
            in_saves += any(draft.stat().st_size for draft in folder.glob(".*.part"))
            for model_file in folder.glob("*.safetensors"):
                assert Bot.load(model_file).reply("1 and 2?").text
        torch.testing.assert_close(finish(corpus, folder)[0], expected, rtol=0, atol=0)
    print(f"{done} kills, {in_saves} in mid-write: all {runs} runs ended like the unbroken one.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 100, Path(scratch))
