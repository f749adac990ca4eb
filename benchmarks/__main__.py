"""Run seq2seq and Eole side by side, one process at a time, and print the results as Markdown."""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.bench import FULL, QUICK, Bench, Results
from benchmarks.corpus import Corpus
from benchmarks.parts import decoding, quality, startup, throughput
from benchmarks.peer import Peer

PARTS = {"quality": quality, "throughput": throughput, "decoding": decoding, "startup": startup}


def main() -> None:
    options = _parse_options()
    bench = _set_up(options)
    has_models = "quality" in options.only or _saved(bench, "quality", "ours").is_file()
    if {"decoding", "startup"} & {*options.only} and not has_models:
        sys.exit("Decoding and startup use the models that quality trains. Run that part too.")
    bench.peer.install()

    for name, part in PARTS.items():
        peer_file, our_file = _saved(bench, name, "eole"), _saved(bench, name, "ours")
        if name in options.only:
            if not (options.reuse_peer and peer_file.is_file()):
                _measure(part.measure_peer, bench, peer_file)
            _measure(part.measure_ours, bench, our_file)
        if our_file.is_file():
            ours, peer = (json.loads(file.read_bytes()) for file in (our_file, peer_file))
            print(f"## {name.capitalize()}\n\n{part.present(bench, ours, peer)}\n", flush=True)


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("corpus", type=Path, help="a folder with train.txt and valid.txt")
    add("--only", nargs="+", choices=PARTS, default=PARTS, help="the rest are shown as last saved")
    add("--minutes", nargs="+", type=float, help=f"our training budgets; default {FULL.budgets}")
    add("--work", type=Path, default=Path(__file__).parent / "work", help="one for each corpus")
    add("--eole-venv", type=Path, help="where Eole is or gets installed; default in WORK")
    add("--eole-bfloat16", action="store_true", help="train Eole in that too, if the CPU has it")
    add("--reuse-peer", action="store_true", help="keep Eole's saved results")
    add("--quick", action="store_true", help="check that all of it runs; the figures mean nothing")
    options = parser.parse_args()
    corpus = Corpus(options.corpus)
    if not (corpus.train.is_file() and corpus.valid.is_file()):
        parser.error(f"{corpus.folder} must hold {corpus.train.name} and {corpus.valid.name}")
    return options


def _set_up(options: argparse.Namespace) -> Bench:
    corpus, work, scale = Corpus(options.corpus.resolve()), options.work.resolve(), FULL
    venv = (options.eole_venv or work / "eole-venv").resolve()
    if options.quick:
        work, scale = work / "quick", QUICK
        corpus = corpus.beginning(work / "corpus", train_lines=500, valid_lines=20)
    work.mkdir(parents=True, exist_ok=True)
    scale = scale._replace(budgets=options.minutes or scale.budgets)
    precisions = ("float32", "bfloat16") if options.eole_bfloat16 else ("float32",)
    return Bench(corpus, Peer(venv, work / "eole", corpus, precisions), work, scale)


def _saved(bench: Bench, part: str, side: str) -> Path:
    return bench.work / f"{part}-{side}.json"


def _measure(measure: Callable[[Bench], Results], bench: Bench, file: Path) -> None:
    print(f"Measuring {file.stem}", file=sys.stderr)
    file.write_text(json.dumps(measure(bench), indent=2))


if __name__ == "__main__":
    main()
