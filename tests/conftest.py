import atexit
import csv
import json
import multiprocessing
import os
import runpy
import string
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import onnx
import pytest
import tokenizers
import torch
from hypothesis import settings
from threadpoolctl import threadpool_limits

from seq2seq_cli import train
from seq2seq_cli.model.architecture import Architecture
from seq2seq_cli.model.network import Seq2Seq
from seq2seq_cli.text.special import END
from seq2seq_cli.training.progress import Observer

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


# To the tiny embedder, the words of a line mean the same.
SYNONYMS = """
open opening hours time | price cost much fee expensive | park parking car | dog pet puppy
refund money back return | wifi internet wireless | phone call number
"""


def pytest_configure():
    """No test may reach the network, or touch the user's own caches. One asks for them back."""
    scratch = tempfile.TemporaryDirectory()
    atexit.register(scratch.cleanup)
    os.environ.setdefault("SEQ2SEQ_TESTS_OUTER_ENVIRONMENT", json.dumps(dict(os.environ)))
    for name in [name for name in os.environ if name.startswith("HF_")]:
        del os.environ[name]
    os.environ.update(HF_HUB_OFFLINE="1", HF_HOME=scratch.name, XDG_STATE_HOME=scratch.name)


@pytest.fixture(scope="session")
def outer_environment():
    return json.loads(os.environ["SEQ2SEQ_TESTS_OUTER_ENVIRONMENT"])


@pytest.fixture(scope="session")
def tiny_embedder(tmp_path_factory):
    """A folder with a table of word vectors, as an ONNX graph."""
    folder = tmp_path_factory.mktemp("embedders") / "tiny"
    folder.mkdir()
    groups = [group.split() for group in SYNONYMS.replace("\n", "|").split("|") if group.strip()]
    meanings = {word: at for at, words in enumerate(groups) for word in words}
    pairs = [
        "".join(pair) for pair in product(string.ascii_lowercase, [*string.ascii_lowercase, ""])
    ]
    tokens = [*meanings, "[UNK]", *pairs, *(f"##{pair}" for pair in pairs)]
    ids = {token: at for at, token in enumerate(tokens)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(ids, unk_token="[UNK]"))
    tokenizer.normalizer = tokenizers.normalizers.Lowercase()
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    table = np.random.default_rng(0).normal(size=(len(tokens), 256)).astype(np.float32)
    table[: len(meanings)] = 8 * table[list(meanings.values())]
    model = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["" : 18]> tiny (int64[1, S] input_ids) '
        "=> (float[1, S, 256] states) { states = Gather(table, input_ids) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    onnx.save(model, folder / "model.onnx")
    return folder


@pytest.fixture
def write_pairs(tmp_path):
    def write(name, pairs):
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            rows = pairs.items() if isinstance(pairs, dict) else pairs
            csv.writer(file).writerows([("question", "answer"), *rows])
        return tmp_path / name

    return write


@pytest.fixture
def question_bot(write_pairs, tmp_path):
    """Train one quickly on some pairs, and give its run folder."""

    def train_on(pairs, name="bot", settings=(), **options):
        quick = {"embedder": "none", "model.hidden_size": 8, "training.max_steps": 1}
        quick = {"training.max_steps": 1} if "start_from" in options else quick
        corpus = write_pairs(f"{name}.csv", pairs)
        return train(corpus, tmp_path / name, settings=quick | dict(settings), **options).folder

    return train_on


class Notes(Observer):
    text = ""

    def note(self, message):
        self.text += message + "\n"


@pytest.fixture
def notes():
    """An observer that keeps what it is told."""
    return Notes()


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Tiny networks gain nothing from more, and child processes must match for exact resuming."""
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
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
    """A run folder whose network writes the replies of `taught_file`. Copy it to change it."""
    folder = tmp_path_factory.mktemp("runs") / "taught"
    return train(taught_file, folder, settings={"kind": "compose"}).folder


def forked(arguments, stdin, folder):
    """Like `subprocess.run`, but spared the two seconds that importing torch takes."""
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(["torch", "torch.onnx", "onnx"])
    with tempfile.TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("stdin", "stdout", "stderr")]
        for stream, text in zip(streams, (stdin, "", ""), strict=True):
            stream.write_text(text, encoding="utf-8")
        script = str(Path(__file__).with_name("forked_command.py"))
        call = {"call": (arguments, folder, dict(os.environ), streams)}
        child = forks.Process(target=runpy.run_path, args=(script, call), daemon=True)
        child.start()
        child.join(300)
        written = (stream.read_text(encoding="utf-8") for stream in streams[1:])
        return subprocess.CompletedProcess(arguments, child.exitcode, *written)


@pytest.fixture
def seq2seq(tmp_path):
    """Run the real command in `tmp_path`; check its exit status and that it shows no traceback."""

    def run(*arguments, stdin="", status=0, env=None):
        arguments = list(map(str, arguments))
        if arguments[:1] == ["train"] and env is None:
            result = forked(arguments, stdin, tmp_path)
        else:
            result = subprocess.run(
                [sys.executable, "-m", "seq2seq_cli", *arguments],
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                cwd=tmp_path,
                env=env,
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


@pytest.fixture(scope="session")
def pieces():
    return [b""] * 4 + [b" a", b" bee", b"c", b" dog", b"e", b"ff", b" g"]


@pytest.fixture(scope="session")
def build_network(pieces):
    """A tiny network with every add-on, unless told otherwise."""

    def build(noise=0.3, **options):
        torch.manual_seed(0)
        shape = {"hidden_size": 7, "layers": 1, "attention": "general", "directions": "join"}
        shape |= {"input_feeding": False, "spelling_buckets": 32, "bigrams": 6}
        on = ("bidirectional", "tie_embeddings", "normalize", "mentions", "copying", "pooling")
        network = Seq2Seq(pieces, Architecture(**shape | dict.fromkeys(on, True) | options), 0.2)
        if network.mentions:
            network.mentions.set_rarity(-torch.arange(11.0))
        if network.bigrams:
            network.bigrams.choose(torch.tensor([4, 5, 6, 7, 8, END, 7, END]))
        for weight in network.parameters():  # no weight may hide behind a start of 0 or 1
            weight.data += noise * torch.randn_like(weight)
        return network.eval()

    return build
