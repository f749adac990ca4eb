"""Quality against time, as a picture."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.bench import Results


def plot_quality(ours: Results, peer: Results, file: Path) -> None:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    points = [(run["seconds"], run["bits_per_byte"]) for run in ours.values()]
    axes.plot(*zip(*points, strict=True), marker="o", label="seq2seq")
    for title, run in peer.items():
        [point] = axes.plot(run["seconds"], run["bits_per_byte"], "s", label=title)
        axes.axhline(run["bits_per_byte"], color=point.get_color(), linestyle=":", linewidth=1)
    axes.set_xlabel("seconds for the whole train command; each point is a run of its own")
    axes.set_ylabel("held-out bits per byte (lower is better)")
    axes.set_xlim(left=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(file, dpi=130)
