"""Reply tokens a second and peak memory in training, at the same size on both sides."""

from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.bench import AT_PEER_SIZE, RECIPE, Bench, Results
from benchmarks.markdown import table, times
from benchmarks.peer_settings import Network
from benchmarks.processes import Finished, probe

MEGAFLOPS_A_TOKEN = 11.5  # forward and backward at Eole's size, with the exact softmax
WARM_UP_SHARE = 0.2
EXACT = {"training.softmax": "exact"}
FLOAT32 = {"training.precision": "float32"}


class Match(NamedTuple):
    """One network: Eole's version of it, and the ways in which we train it."""

    network: Network
    steps_a_second: float  # Eole's, roughly; it only sets how long its run lasts
    ways: dict[str, dict[str, Any]]
    recipe: Path = RECIPE


MATCHES = {
    "Eole's size": Match(
        Network(),
        steps_a_second=8,
        ways={
            "default": AT_PEER_SIZE,
            "exact softmax": AT_PEER_SIZE | EXACT,
            "float32": AT_PEER_SIZE | FLOAT32,
            "float32, exact softmax": AT_PEER_SIZE | FLOAT32 | EXACT,
        },
    ),
    "two layers": Match(
        Network(layers=2), steps_a_second=6, ways={"default": AT_PEER_SIZE | {"model.layers": 2}}
    ),
    "input feeding": Match(
        Network(input_feeding=True),
        steps_a_second=4,
        ways={"default": AT_PEER_SIZE | {"model.input_feeding": True}},
    ),
    # Eole can't sum two directions of 512. It joins two of 256, which is less work than ours.
    "classic.yaml": Match(
        Network(
            vocabulary="word",
            hidden_size=512,
            attention="dot",
            tie_embeddings=False,
            batch_type="sents",
            batch_size=64,
            learning_rate=0.001,
        ),
        steps_a_second=2,
        ways={"default": {}},
        recipe=RECIPE.with_name("classic.yaml"),
    ),
}


def measure_peer(bench: Bench) -> Results:
    return {
        precision: {name: _peer_speed(bench, match, precision) for name, match in MATCHES.items()}
        for precision in bench.peer.precisions
    }


def measure_ours(bench: Bench) -> Results:
    speeds = {
        name: {way: _our_speed(bench, match.recipe, changes) for way, changes in match.ways.items()}
        for name, match in MATCHES.items()
    }
    gigaflops = {
        precision: probe("matmul", precision=precision, repeats=3 * bench.scale.repeats).answer
        for precision in bench.peer.precisions
    }
    return {"speeds": speeds, "gigaflops": gigaflops}


def present(bench: Bench, ours: Results, peer: Results) -> str:
    limits_heading = ["matrix product", "GFLOP/s", f"tokens a second at {MEGAFLOPS_A_TOKEN} MFLOP"]
    limits = [
        [precision, f"{rate:,.0f}", f"{rate * 1000 / MEGAFLOPS_A_TOKEN:,.0f}"]
        for precision, rate in ours["gigaflops"].items()
    ]
    speeds = _comparison(ours, peer, "tokens_a_second", "reply tokens a second")
    memory = _comparison(ours, peer, "peak_megabytes", "peak MB")
    return "\n\n".join([speeds, memory, table(limits_heading, limits)])


def _peer_speed(bench: Bench, match: Match, precision: str) -> Results:
    reports = 1 + round(1 / WARM_UP_SHARE)  # the first is the warm-up
    seconds = bench.scale.timed_seconds * (1 + WARM_UP_SHARE)
    steps = max(reports, round(seconds * match.steps_a_second))
    network, model = match.network._replace(precision=precision), bench.peer.folder / "scratch"
    command, (_, *timed) = bench.peer.train(network, model, steps, reports, validates=False)
    return _figures(command, sum(one.tokens for one in timed) / sum(one.seconds for one in timed))


def _our_speed(bench: Bench, recipe: Path, changes: dict[str, Any]) -> Results:
    seconds = bench.scale.timed_seconds
    settings = bench.settings(bench.work / "scratch") | changes
    warm_up = seconds * WARM_UP_SHARE
    command = probe(
        "our_training", recipe=recipe, settings=settings, warm_up=warm_up, seconds=seconds
    )
    return _figures(command, command.answer)


def _figures(command: Finished, tokens_a_second: float) -> Results:
    return {"tokens_a_second": tokens_a_second, "peak_megabytes": command.peak_megabytes}


def _comparison(ours: Results, peer: Results, figure: str, title: str) -> str:
    heading = [title, "seq2seq"]
    for precision in peer:
        heading += [f"Eole, {precision}", "ratio"]
    rows = []
    for name, ways in ours["speeds"].items():
        for way, figures in ways.items():
            row = [f"{name}: {way}", f"{figures[figure]:,.0f}"]
            for theirs in (networks[name][figure] for networks in peer.values()):
                row += [f"{theirs:,.0f}", times(figures[figure] / theirs)]
            rows.append(row)
    return table(heading, rows)
