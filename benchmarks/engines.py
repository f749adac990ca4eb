"""What int8 costs: a run's exported graph beside the same weights in torch, by beam search."""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from benchmarks.corpus import read_pairs
from benchmarks.markdown import table
from seq2seq_cli import Bot
from seq2seq_cli.evaluation.likelihood import fit
from seq2seq_cli.text.normalize import word_f1

_MOST_PAIRS = 2000


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.engines", description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("test", type=Path)
    options = parser.parse_args()
    pairs = read_pairs(options.test)[:_MOST_PAIRS]
    exported = Bot.load(options.run, {"decoding.strategy": "beam"})
    in_torch = Bot(replace(exported.checkpoint, graph={}), exported.decoding)
    references, rows, exact = [pair.reply for pair in pairs], [], []
    for name, bot in (("torch, float32", in_torch), ("ONNX Runtime", exported)):
        replies = [reply.raw for reply in bot.replies(pair.context for pair in pairs)]
        exact = exact or replies
        overlap = fmean(map(word_f1, replies, references, strict=True))
        same = fmean(map(str.__eq__, replies, exact, strict=True))
        rows.append([name, f"{fit(bot.model, pairs).loss:.4f}", f"{overlap:.1%}", f"{same:.1%}"])
    print(table(["engine", "nats a token", "word F1", "replies as in torch"], rows))


if __name__ == "__main__":
    main()
