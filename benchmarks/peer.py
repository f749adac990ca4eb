"""Eole: installing it, giving it text, training it and reading its log."""

import math
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from benchmarks import peer_settings
from benchmarks.corpus import Corpus, read_pairs
from benchmarks.peer_settings import VOCABULARY_SIZES, Network
from benchmarks.processes import Finished, run
from seq2seq_cli.text.segmenters import Segmenter, learn_segmenter, load_segmenter

VERSION = "0.6.4"
# It refuses our torch, and one of its dependencies has no build for our Python.
_PYTHON, _TORCH = "python3.11", "torch==2.13.0"

# "bsz: 1026/1077/63; 7481/7853 tok/s" gives the prompts' figure, then the replies'.
_REPORT = re.compile(r"bsz: *\d+/ *(\d+)/ *\d+; *\d+/ *(\d+) tok/s")
_PERPLEXITY = re.compile(r"Validation perplexity: (\S+)")


class Stretch(NamedTuple):
    """The steps between two lines of the log."""

    tokens: int  # of replies, with their end tokens and without padding, as we count ours
    seconds: float


@dataclass(frozen=True)
class Peer:
    venv: Path
    folder: Path
    corpus: Corpus
    precisions: tuple[str, ...]  # it is trained in each of these

    @property
    def python(self) -> Path:
        return self.venv / "bin" / "python"

    def model(self, precision: str = "float32") -> Path:
        """Where its full run is kept."""
        return self.folder / f"model-{precision}"

    def install(self) -> None:
        if not self._program.is_file():
            run(_PYTHON, "-m", "venv", self.venv)
            # Eole imports aiohttp without declaring it.
            run(self.python, "-m", "pip", "install", f"eole=={VERSION}", _TORCH, "aiohttp")

    def command(self, name: str, settings: dict[str, Any]) -> Finished:
        config = self.folder / f"{name}.yaml"
        config.write_text(yaml.safe_dump(settings), encoding="utf-8")
        return run(self._program, name, "-config", config)

    def train(
        self, network: Network, model: Path, steps: int, reports: int, validates: bool
    ) -> tuple[Finished, list[Stretch]]:
        shutil.rmtree(model, ignore_errors=True)
        every = steps // reports
        text = self._text(network.vocabulary)
        settings = peer_settings.training(network, text, model, every * reports, every)
        if not validates:
            del settings["data"]["valid"]
        finished = self.command("train", settings)
        logged = [(every * int(size), int(rate)) for size, rate in _REPORT.findall(finished.log)]
        return finished, [Stretch(tokens, tokens / rate) for tokens, rate in logged]

    def bits_per_byte(self, training: Finished) -> float:
        """Its perplexity is over each reply's tokens and end token, with no pair cut or dropped."""
        [perplexity] = _PERPLEXITY.findall(training.log)
        replies = [pair.reply for pair in self.corpus.valid_pairs]
        tokens = sum(len(line.split()) + 1 for line in self.subwords(replies))
        return math.log2(float(perplexity)) * tokens / len("".join(replies).encode())

    def subwords(self, texts: list[str]) -> list[str]:
        saved = (self._text("subword") / "splitter").read_bytes()
        return _split(load_segmenter("subword", saved), texts)

    @property
    def _program(self) -> Path:
        return self.venv / "bin" / "eole"

    def _text(self, kind: str) -> Path:
        """A folder with the corpus split into tokens. Eole is not charged for making it."""
        folder = self.folder / kind
        if not (folder / "splitter").is_file():
            folder.mkdir(parents=True, exist_ok=True)
            _write_tokens(self.corpus, kind, folder)
        return folder


def _write_tokens(corpus: Corpus, kind: str, folder: Path) -> None:
    splits = {"train": read_pairs(corpus.train), "valid": corpus.valid_pairs}
    replies = [pair.reply for pair in splits["train"]]
    vocabulary = learn_segmenter(kind, replies, VOCABULARY_SIZES[kind])
    used: set[str] = set()
    for name, pairs in splits.items():
        for side, texts in ("src", [p.prompt for p in pairs]), ("tgt", [p.reply for p in pairs]):
            lines = _split(vocabulary, texts)
            (folder / f"{name}.{side}").write_text("\n".join(lines) + "\n")
            used.update(token for line in lines for token in line.split())
    # Listing just the tokens in use keeps Eole's output layer small, yet leaves it no unknowns.
    (folder / "vocabulary").write_text("\n".join(sorted(used, key=int)) + "\n")
    (folder / "splitter").write_bytes(vocabulary.to_bytes())


def _split(vocabulary: Segmenter, texts: list[str]) -> list[str]:
    """Tokens are written as their numbers, so none holds a space or looks special to Eole."""
    return [" ".join(map(str, ids)) for ids in vocabulary.encode(texts)]
