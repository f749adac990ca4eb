"""The pairs that both sides learn from and are scored on."""

from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path

from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.corpus.loader import load_corpus
from seq2seq_cli.settings.schema import DataSettings


@dataclass(frozen=True)
class Corpus:
    folder: Path

    @property
    def train(self) -> Path:
        return self.folder / "train.txt"

    @property
    def valid(self) -> Path:
        return self.folder / "valid.txt"

    @cached_property
    def valid_pairs(self) -> list[Pair]:
        return read_pairs(self.valid)

    def prompts(self, count: int) -> list[str]:
        return [pair.prompt for pair in islice(cycle(self.valid_pairs), count)]

    def beginning(self, folder: Path, train_lines: int, valid_lines: int) -> Corpus:
        """The first lines of each file, copied to `folder`."""
        folder.mkdir(parents=True, exist_ok=True)
        for file, count in ((self.train, train_lines), (self.valid, valid_lines)):
            lines = file.read_bytes().splitlines(keepends=True)
            (folder / file.name).write_bytes(b"".join(lines[:count]))
        return Corpus(folder)


def read_pairs(file: Path) -> list[Pair]:
    return load_corpus([file], DataSettings()).pairs()
