"""Every command and call for one kind of bot, on part of a corpus and on ten times as much."""

import argparse
import csv
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpus import read_pairs
from benchmarks.markdown import table
from benchmarks.processes import probe, seq2seq
from seq2seq_cli.corpus.dialogue import Pair


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.commands", description=__doc__)
    parser.add_argument("kind", choices=["answers", "conversation", "compose"])
    parser.add_argument("corpus", type=Path, help="its last eleventh is held out")
    parser.add_argument("--minutes", type=float, help="a budget for each `train`")
    options = parser.parse_args()
    pairs = read_pairs(options.corpus)
    budget = [f"--set=training.max_minutes={options.minutes}"] if options.minutes else []
    columns = {}
    for size in (len(pairs) // 11, len(pairs) // 11 * 10):
        with TemporaryDirectory() as work:
            seconds = _measure(Path(work), options.kind, pairs[:size], pairs[-size // 10 :], budget)
        columns[f"{size:,} pairs"] = seconds
    rows = [[name, *(f"{one[name]:.2f}" for one in columns.values())] for name in seconds]
    print(table([options.kind, *columns], rows))


def _measure(
    work: Path, kind: str, pairs: list[Pair], held_out: list[Pair], budget: list[str]
) -> dict[str, float]:
    corpus, test = _written(work / "train.csv", pairs), _written(work / "test.csv", held_out)
    lesson, run = _written(work / "lesson.csv", held_out[:1]), work / "run"
    prompts = [" ".join(pair.prompt.split()) for pair in islice(cycle(held_out), 1000)]
    train, model = ("train", *budget, "--output"), ("--checkpoint", run)
    commands = {
        "inspect": seq2seq("inspect", corpus),
        "train": seq2seq(*train, run, "--data", corpus, f"--set=kind={kind}"),
        "train --from, one pair": seq2seq(*train, work / "tuned", "--from", run, "--data", lesson),
        "evaluate, a tenth as many": seq2seq("evaluate", *model, "--data", test),
        "chat, 1 prompt": seq2seq("chat", *model, stdin=prompts[0]),
        "chat, 1,000 prompts": seq2seq("chat", *model, stdin="\n".join(prompts)),
    }
    calls = probe("our_calls", run=run, prompts=prompts[:200]).answer
    return {f"`{name}`, s": command.seconds for name, command in commands.items()} | calls


def _written(path: Path, pairs: list[Pair]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("prompt", "reply"), *((p.prompt, p.reply) for p in pairs)])
    return path


if __name__ == "__main__":
    main()
