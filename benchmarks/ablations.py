"""What a setting earns: the same training with one change at a time, for the same time."""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks.corpus import read_pairs
from benchmarks.markdown import table
from seq2seq_cli import Bot, train
from seq2seq_cli.cli.process import load_torch
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.evaluation.assessment import answered
from seq2seq_cli.evaluation.likelihood import fit


class Study(NamedTuple):
    usual: dict[str, Any]
    changes: list[dict[str, Any]]


_STUDIES = {
    "answers": Study(
        {"kind": "answers", "model.pooling": True, "training.adversarial": 0.08},
        [{"model.spelling_buckets": 0}, {"model.pooling": False}, {"training.adversarial": 0}],
    ),
    "conversation": Study(
        {"kind": "conversation"}, [{"model.bigrams": 0}, {"model.mentions": False}]
    ),
    "attention": Study(
        {"kind": "conversation", "model.attention": "general", "model.mentions": False},
        [{"model.attention": kind} for kind in ("none", "dot", "concat")]
        + [{"model.input_feeding": True}],
    ),
    "devices": Study({"kind": "conversation"}, [{"training.device": "cuda"}]),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ablations", description=__doc__)
    parser.add_argument("study", choices=_STUDIES)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--minutes", type=float, default=2)
    options = parser.parse_args()
    load_torch()
    study, pairs, rows = _STUDIES[options.study], read_pairs(options.test), []
    shared = {"embedder": "none", "training.device": "cpu", "training.max_minutes": options.minutes}
    for change in [{}, *study.changes]:
        with TemporaryDirectory() as work:
            run = train(options.train, work, settings=shared | study.usual | change)
            bot, last = Bot.load(run.folder), run.history[-1]
        name = "".join(f"`{key}={value}`" for key, value in change.items()) or "none"
        width, speed = bot.checkpoint.architecture.hidden_size, last["tokens"] / last["seconds"]
        work_done = str(width), f"{last['epoch']:.1f}", f"{speed:,.0f}"
        rows.append([name, *work_done, _figure(bot, pairs)])
    print(table(["change", "hidden size", "epochs", "tokens a second", "the network alone"], rows))


def _figure(bot: Bot, pairs: list[Pair]) -> str:
    if bot.checkpoint.kind == "conversation":
        return f"{fit(bot.model, pairs).bits_per_byte:.4f} bits per byte"
    # A question bot's memory would hide the network's mistakes.
    alone = bot.checkpoint.learnt.model_copy(update={"network_weight": 1})
    examples = answered(Bot(replace(bot.checkpoint, learnt=alone)), pairs)
    return f"{fmean(example.best_is_right for example in examples):.1%} right"


if __name__ == "__main__":
    main()
