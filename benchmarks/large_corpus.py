"""Time and memory up to the first training step, as a corpus grows tenfold to a million pairs."""

import argparse
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpus import read_pairs
from benchmarks.markdown import table
from benchmarks.processes import probe
from seq2seq_cli.text.display import one_line


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large_corpus", description=__doc__)
    parser.add_argument("corpus", type=Path, help="its pairs are repeated, each with a number")
    pairs, rows = read_pairs(parser.parse_args().corpus), []
    for size in (100_000, 1_000_000):
        with TemporaryDirectory() as work:
            corpus = Path(work, "large.tsv")
            with corpus.open("w", encoding="utf-8") as file:
                for at, pair in enumerate(islice(cycle(pairs), size)):
                    file.write(f"{one_line(pair.prompt)} {at}\t{one_line(pair.reply)}\n")
            figures = [size, corpus.stat().st_size / 2**20]
            for keeps_text in (False, True):
                output = Path(work, str(keeps_text))
                cost = probe("first_step", corpus=corpus, output=output, keeps_text=keeps_text)
                figures += cost.answer, cost.peak_megabytes
        rows.append([f"{figure:,.0f}" for figure in figures])
    print(table(["pairs", "file's MB", "seconds", "peak MB", "with a memory", "peak MB"], rows))


if __name__ == "__main__":
    main()
