import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from seq2seq_cli import train

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

TAUGHT = {
    "hi": "hello",
    "你好": "你好吗",
    "price?": "$5 🙂",
    "Как дела?": "Хорошо, спасибо!",
    "tell me a joke": "ha ha ha ha",
    "what ends a sentence": "The text </s> does not.",
    "Où est la gare ?": "À 200 mètres.",
    "ما اسمك؟": "اسمي بوت",
    "how much is a million": "1000000",
    "bye": "See you, Friend.",
}


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Tiny networks gain nothing from more, and child processes must match for exact resuming."""
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        yield


@pytest.fixture(scope="session")
def taught():
    """Ten prompts in mixed scripts, with their replies."""
    return TAUGHT


@pytest.fixture(scope="session")
def taught_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "taught.tsv"
    path.write_text("".join(f"{p}\t{r}\n" for p, r in TAUGHT.items()), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def taught_run(taught_file, tmp_path_factory) -> Path:
    """A run folder trained on `taught_file` with default settings. Copy it before changing it."""
    return train(taught_file, tmp_path_factory.mktemp("runs") / "taught").folder


@pytest.fixture
def seq2seq(tmp_path):
    """Run the real command in `tmp_path`; check its exit status and that it shows no traceback."""

    def run(*arguments, stdin="", status=0):
        result = subprocess.run(
            [sys.executable, "-m", "seq2seq_cli", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            cwd=tmp_path,
            timeout=300,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def sums_file(tmp_path_factory):
    """400 pairs: enough for a held-out split and for many batches an epoch."""
    path = tmp_path_factory.mktemp("corpus") / "sums.tsv"
    rows = (f"What is {a} plus {b}?\tIt is {a + b}.\n" for a in range(20) for b in range(20))
    path.write_text("".join(rows), encoding="utf-8")
    return path
