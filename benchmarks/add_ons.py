"""What each add-on earns: the same `train` command with one left out, for the same time."""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks.markdown import table
from seq2seq_cli import Bot, train
from seq2seq_cli.cli.process import load_torch
from seq2seq_cli.corpus.loader import load_corpus
from seq2seq_cli.evaluation.assessment import answered
from seq2seq_cli.evaluation.likelihood import fit
from seq2seq_cli.settings.schema import DataSettings

_CHANGES = {
    "answers": [
        {"model.spelling_buckets": 0},
        {"model.pooling": 0},
        {"training.adversarial": 0},
    ],
    "conversation": [{"model.bigrams": 0}, {"model.mentions": 0}],
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.add_ons", description=__doc__)
    parser.add_argument("kind", choices=_CHANGES)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--minutes", type=float, default=2)
    options = parser.parse_args()
    load_torch()
    pairs, rows = load_corpus([options.test], DataSettings()).pairs(), []
    settings = {"kind": options.kind, "embedder": "none", "training.max_minutes": options.minutes}
    if options.kind == "answers":  # these two are off unless asked for
        settings |= {"model.pooling": True, "training.adversarial": 0.08}
    for change in [{}, *_CHANGES[options.kind]]:
        with TemporaryDirectory() as work:
            bot = Bot.load(train(options.train, work, settings=settings | change).folder)
        if options.kind == "conversation":
            figure = f"{fit(bot.model, pairs).bits_per_byte:.4f} bits per byte"
        else:  # a question bot's memory would hide the network's mistakes
            alone = bot.checkpoint.learnt.model_copy(update={"network_weight": 1})
            examples = answered(Bot(replace(bot.checkpoint, learnt=alone)), pairs)
            figure = f"{fmean(example.best_is_right for example in examples):.1%} right"
        name = "".join(f"`{key}={value}`" for key, value in change.items())
        rows.append([name or "none", f"{bot.checkpoint.step:,}", figure])
    print(table(["change", "steps", "the network alone"], rows))


if __name__ == "__main__":
    main()
