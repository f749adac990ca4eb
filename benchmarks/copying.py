"""Composing bots, by plain `train`. A reply is right only if it is exact."""

import argparse
import json
import random
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks.corpus import read_pairs
from benchmarks.markdown import table
from benchmarks.processes import seq2seq
from seq2seq_cli import Bot
from seq2seq_cli.corpus.dialogue import Pair

_DATA = Path(__file__).parent / "data"  # model-written


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.copying", description=__doc__)
    parser.add_argument("booking", type=Path, help="holds train.jsonl and test-new-words.jsonl")
    booking = parser.parse_args().booking.resolve()
    lines = (booking / "test-new-words.jsonl").read_bytes().splitlines()
    dialogues = [[turn["content"] for turn in json.loads(line)["messages"]] for line in lines]
    calls = [Pair(tuple(turns[:-1]), turns[-1]) for turns in dialogues]
    sentences = _invented_language(30_500)
    with TemporaryDirectory() as work:
        corpus = Path(work, "translation.tsv")
        corpus.write_text("".join(f"{pair.prompt}\t{pair.reply}\n" for pair in sentences[500:]))
        tasks = {
            "hotel desk": (_DATA / "hotel-train.tsv", read_pairs(_DATA / "hotel-test.tsv")),
            "booking": (booking / "train.jsonl", calls, "--set=data.context_turns=20"),
            "translation": (corpus, sentences[:500], "--set=training.max_minutes=1"),
        }
        rows = [[name, *_measure(Path(work, name), *task)] for name, task in tasks.items()]
    print(table(["corpus", "seconds to train", "right"], rows))


def _measure(run: Path, corpus: Path, tested: list[Pair], *flags: str) -> list[str]:
    seconds = seq2seq("train", "--data", corpus, "--output", run, *flags).seconds
    replies = Bot.load(run).replies(pair.context for pair in tested)
    right = fmean(reply.text == pair.reply for reply, pair in zip(replies, tested, strict=True))
    return [f"{seconds:.0f}", f"{right:.1%}"]


def _invented_language(count: int) -> list[Pair]:
    """Sentences from 1,500 words of Zipf's frequencies, translated word for word and reversed."""
    rng, meanings = random.Random(0), {}

    def word(consonants: str, vowels: str) -> str:
        syllables = range(rng.randint(1, 3))
        return "".join(rng.choice(consonants) + rng.choice(vowels) for _ in syllables)

    while len(meanings) < 1500:
        meanings[word("bdgklmnprst", "aeiou")] = word("fhjvwzxqc", "aeiouy")
    words, weights = list(meanings), [1 / rank for rank in range(3, 1503)]
    sentences = (rng.choices(words, weights, k=rng.randint(3, 12)) for _ in range(count))
    return [Pair((" ".join(one),), " ".join(map(meanings.get, one[::-1]))) for one in sentences]


if __name__ == "__main__":
    main()
