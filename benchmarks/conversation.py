"""Blind rating of conversation bots' replies, beside what people said.

`sheet` writes FOLDER/sheet.csv, which does not say whose each reply is, and FOLDER/key.json, which
does. Have someone who sees only the sheet put 1 or 0 in its last two columns; then run `tally`.
A reply is sensible if a person could have said it as the next turn, and specific if it also would
not fit most prompts.
"""

import argparse
import csv
import json
import random
import time
from collections import defaultdict
from itertools import compress
from pathlib import Path
from statistics import fmean, median

import numpy as np

from benchmarks.markdown import table
from seq2seq_cli import Bot
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.corpus.loader import load_corpus
from seq2seq_cli.corpus.split import pair_hashes
from seq2seq_cli.settings.schema import DataSettings
from seq2seq_cli.text.display import inert, one_line

_RATINGS = ("sensible", "specific")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.conversation", description=__doc__)
    parser.add_argument("action", choices=["sheet", "tally"])
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--data", type=Path, help="held-out conversations")
    parser.add_argument("--runs", nargs="+", type=Path, help="the first is also rated with beam")
    parser.add_argument("--prompts", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="draws the prompts")
    options = parser.parse_args()
    if options.action == "tally":
        print(_tally(options.folder))
    elif options.data and options.runs:
        pairs = load_corpus([options.data], DataSettings()).pairs()
        bots = {str(run): Bot.load(run) for run in options.runs}
        known = np.concatenate([bot.checkpoint.known for bot in bots.values()])
        pairs = list(compress(pairs, ~np.isin(pair_hashes(pairs), known)))
        drawn = random.Random(options.seed).sample(pairs, min(options.prompts, len(pairs)))
        print(_write_sheet(options.folder, drawn, bots))
    else:
        parser.error("sheet needs --data and --runs")


def _write_sheet(folder: Path, pairs: list[Pair], bots: dict[str, Bot]) -> str:
    name, first = next(iter(bots.items()))
    bots = bots | {f"{name}, beam": first.with_settings({"decoding.strategy": "beam"})}
    said, costs = {"people": [first.shown(pair.reply) for pair in pairs]}, []
    for name, bot in bots.items():
        bot.reply("Hello")
        replies, seconds = [], []
        for pair in pairs:
            began = time.perf_counter()
            replies.append(bot.reply(pair.prompt))
            seconds.append(time.perf_counter() - began)
        said[name] = [reply.text for reply in replies]
        written = fmean(reply.source == "written" for reply in replies)
        costs.append([name, f"{written:.1%}", f"{1000 * median(seconds):.1f}"])

    rng, rows, key = random.Random(1), [], {}
    for at, pair in enumerate(pairs):
        texts = sorted({replies[at] for replies in said.values()})
        for text in rng.sample(texts, len(texts)):
            key[len(rows)] = [name for name, replies in said.items() if replies[at] == text]
            rows.append([len(rows), *map(_cell, (first.shown(pair.prompt), text)), "", ""])
    folder.mkdir(parents=True)  # never over a sheet that someone has rated
    with (folder / "sheet.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([["row", "prompt", "reply", *_RATINGS], *rows])
    (folder / "key.json").write_text(json.dumps(key))
    return table(["bot", "written by the network", "ms a reply"], costs)


def _cell(text: str) -> str:
    return inert(one_line(text))


def _tally(folder: Path) -> str:
    key, rated = json.loads((folder / "key.json").read_text()), defaultdict(list)
    with (folder / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            sensible, specific = (int(row[rating]) for rating in _RATINGS)
            for name in key[row["row"]]:
                rated[name].append((sensible, sensible and specific))
    rows = (
        [name, *(f"{fmean(column):.1%}" for column in zip(*marks, strict=True))]
        for name, marks in sorted(rated.items())
    )
    return table(["replies of", *_RATINGS], rows)


if __name__ == "__main__":
    main()
