"""Milliseconds a prompt once the model is loaded, at the same network size on both sides."""

import sys
from statistics import fmean
from typing import NamedTuple

from benchmarks import peer_settings
from benchmarks.bench import AT_PEER_SIZE, Bench, Results
from benchmarks.markdown import table, times
from benchmarks.processes import probe

PEER_BATCH_SIZES = (64, 256)  # it gets whichever is faster


class Case(NamedTuple):
    is_batched: bool
    beam_size: int
    min_tokens: int
    max_tokens: int


CASES = {
    f"{search}, {grouping}, {length}": Case(is_batched, beam_size, *limits)
    for length, limits in {"10 tokens": (10, 10), "natural length": (1, 40)}.items()
    for search, beam_size in {"greedy": 1, "beam 5": 5}.items()
    for grouping, is_batched in {"one at a time": False, "batched": True}.items()
}


def measure_peer(bench: Bench) -> Results:
    peer = bench.peer
    cases = {
        title: [
            peer_settings.decoding(peer.model(), size, *search)
            for size in (PEER_BATCH_SIZES if is_batched else [1])
        ]
        for title, (is_batched, *search) in CASES.items()
    }
    prompts = peer.subwords(bench.corpus.prompts(bench.scale.prompts))
    repeats = bench.scale.repeats
    timings = probe("eole_decoding", peer.python, prompts=prompts, cases=cases, repeats=repeats)
    return _figures(timings.answer)


def measure_ours(bench: Bench) -> Results:
    model = bench.work / "peer-sized"
    bench.train(model, min(bench.scale.budgets), AT_PEER_SIZE)
    cases = {title: case._asdict() for title, case in CASES.items()}
    prompts, repeats = bench.corpus.prompts(bench.scale.prompts), bench.scale.repeats
    timings = probe("our_decoding", model=model, prompts=prompts, cases=cases, repeats=repeats)
    return _figures(timings.answer)


def present(bench: Bench, ours: Results, peer: Results) -> str:
    rows = [
        [
            title,
            *(f"{side[title]['milliseconds']:.2f}" for side in (ours, peer)),
            times(peer[title]["milliseconds"] / ours[title]["milliseconds"]),
            *(f"{side[title]['tokens']:.1f}" for side in (ours, peer)),
        ]
        for title in CASES
    ]
    return table(["search", "ms a prompt", "Eole", "speed", "tokens a reply", "Eole"], rows)


def _figures(timings: Results) -> Results:
    figures = {}
    for title, case in CASES.items():
        seconds, lengths = timings[title]["seconds"], timings[title]["lengths"]
        if not case.min_tokens <= min(lengths) <= max(lengths) <= case.max_tokens:
            sys.exit(f"{title}: the replies had {min(lengths)} to {max(lengths)} tokens.")
        figures[title] = {"milliseconds": 1000 * seconds / len(lengths), "tokens": fmean(lengths)}
    return figures
