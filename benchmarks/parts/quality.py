"""Time to quality: whole `train` commands, each scored on all of valid.txt."""

import json

from benchmarks.bench import Bench, Results
from benchmarks.markdown import table, times
from benchmarks.peer_settings import Network
from benchmarks.plot import plot_quality
from benchmarks.processes import Finished, probe
from seq2seq_cli.files import RunFolder


def measure_peer(bench: Bench) -> Results:
    peer, steps = bench.peer, bench.scale.peer_steps
    results = {}
    for precision in peer.precisions:
        network, model = Network(precision=precision), peer.model(precision)
        command, stretches = peer.train(network, model, steps, reports=10, validates=True)
        tokens = sum(one.tokens for one in stretches)
        results[f"Eole, {precision}"] = _figures(command, tokens, peer.bits_per_byte(command))
    return results


def measure_ours(bench: Bench) -> Results:
    results = {}
    for minutes in sorted(bench.scale.budgets):
        run = RunFolder(bench.recipe_runs / f"{minutes:g}")
        command = bench.train(run.path, minutes, {})
        tokens = json.loads(run.metrics.read_bytes().splitlines()[-1])["tokens"]
        bits = probe("our_likelihood", run=run.path, data=bench.corpus.valid).answer
        results[f"seq2seq, {minutes:g} min"] = _figures(command, tokens, bits)
    return results


def present(bench: Bench, ours: Results, peer: Results) -> str:
    plot = bench.work / "quality.png"
    plot_quality(ours, peer, plot)
    heading = ["train command", "seconds", "bits per byte", "tokens a second", "peak MB"]
    rows = [
        [
            title,
            f"{run['seconds']:.0f}",
            f"{run['bits_per_byte']:.4f}",
            f"{run['tokens'] / run['seconds']:,.0f}",
            f"{run['peak_megabytes']:,.0f}",
        ]
        for title, run in (peer | ours).items()
    ]
    verdicts = "\n".join(f"- {title}: {_verdict(ours, run)}" for title, run in peer.items())
    picture = f"![Bits per byte against training time]({plot.name})"
    return "\n\n".join([table(heading, rows), verdicts, picture])


def _figures(command: Finished, tokens: int, bits_per_byte: float) -> Results:
    return {
        "seconds": command.seconds,
        "peak_megabytes": command.peak_megabytes,
        "tokens": tokens,
        "bits_per_byte": bits_per_byte,
    }


def _verdict(ours: Results, peer: Results) -> str:
    as_good = [r["seconds"] for r in ours.values() if r["bits_per_byte"] <= peer["bits_per_byte"]]
    if not as_good:
        return "none of these budgets reaches its bits per byte."
    sooner = times(peer["seconds"] / min(as_good))
    return f"its bits per byte is reached in {min(as_good):.0f} s, **{sooner}** as fast."
