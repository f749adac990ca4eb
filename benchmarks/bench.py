"""What every part is given: the corpus, the peer, a work folder and how much to measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.corpus import Corpus
from benchmarks.peer import Peer
from benchmarks.peer_settings import VOCABULARY_SIZES, Network
from benchmarks.processes import REPOSITORY, Finished, seq2seq

RECIPE = REPOSITORY / "configs" / "dailydialog.yaml"
AT_PEER_SIZE = {
    "vocabulary.size": VOCABULARY_SIZES["subword"],
    "model.hidden_size": Network().hidden_size,
    "model.dropout": Network().dropout,
    "model.bigrams": 0,
    "model.mentions": False,
    "training.weight_dropout": 0,
}

Results = dict[str, Any]  # one side's figures for one part, as saved in JSON


class Scale(NamedTuple):
    budgets: Sequence[float]  # minutes for our `train` commands
    peer_steps: int  # of its full run
    timed_seconds: float  # of each throughput run
    prompts: int
    repeats: int


FULL = Scale(budgets=(0.75, 1, 1.5, 10), peer_steps=3300, timed_seconds=15, prompts=256, repeats=3)
QUICK = Scale(budgets=(0.1,), peer_steps=10, timed_seconds=0.3, prompts=8, repeats=1)


@dataclass(frozen=True)
class Bench:
    corpus: Corpus
    peer: Peer
    work: Path
    scale: Scale

    @property
    def recipe_runs(self) -> Path:
        """Holds a run folder for each budget, named for its minutes."""
        return self.work / "budgets"

    def settings(self, output: Path) -> dict[str, Any]:
        """What all our runs share. Like Eole, they use the CPU and nothing pretrained."""
        data = {"data.train": self.corpus.train, "data.valid": self.corpus.valid}
        return data | {"output": output, "training.device": "cpu", "embedder": "none"}

    def train(self, output: Path, minutes: float, changes: dict[str, Any]) -> Finished:
        """Our whole `train` command, with the DailyDialog recipe."""
        settings = self.settings(output) | {"training.max_minutes": minutes} | changes
        flags = [f"--set={key}={value}" for key, value in settings.items()]
        return seq2seq("train", "--config", RECIPE, "--overwrite", *flags)
