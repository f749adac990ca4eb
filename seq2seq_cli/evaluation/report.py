"""An evaluation as one HTML page that needs no other file, no script and no network."""

import io
import json
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from seq2seq_cli.bot.bot import Bot
from seq2seq_cli.bot.reply import Attention
from seq2seq_cli.evaluation.mistakes import worst_first
from seq2seq_cli.evaluation.result import Evaluation, Example
from seq2seq_cli.files import RunFolder, model_name, read_json
from seq2seq_cli.text.display import printable
from seq2seq_cli.text.normalize import word_f1

LISTED_REPLIES = 8
HEAT_MAPS = 4
HEAT_MAP_COLUMNS = range(5, 15)  # fewer show no pattern, and more don't fit beside another map
_SIDES = {"train": ("training pairs", "#8a94a3"), "valid": ("held-out pairs", "#1f5fbf")}


def render_report(result: Evaluation, bot: Bot, model_file: Path) -> str:
    run = RunFolder.holding(model_file)
    uses_network = bot.checkpoint.uses_network
    ranked = _closest_first(result.examples)
    best = ranked[: min(LISTED_REPLIES, (len(ranked) + 1) // 2)]

    templates = Environment(
        loader=PackageLoader("seq2seq_cli.evaluation", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(printable=printable)
    return templates.get_template("report.html").render(
        name=model_name(model_file),
        result=result,
        model=bot.checkpoint.architecture,
        vocabulary_size=len(bot.checkpoint.tokenizer.vocabulary),
        curves=draw_curves(run.metrics) if uses_network and run and run.metrics.is_file() else None,
        heat_maps=_heat_maps(bot, ranked) if uses_network else [],
        best=best,
        worst=worst_first(ranked[len(best) :])[:LISTED_REPLIES],
    )


def _overlap(example: Example) -> float:
    return word_f1(example.reply, example.reference)


def _closest_first(examples: Sequence[Example]) -> list[Example]:
    """One example for each prompt, so that a common one can't fill a list."""
    ranked = sorted(examples, key=lambda e: (e.is_right, _overlap(e), e.confidence), reverse=True)
    by_context: dict[tuple[str, ...], Example] = {}
    for example in ranked:
        by_context.setdefault(example.context, example)
    return list(by_context.values())


def _heat_maps(bot: Bot, examples: Sequence[Example]) -> list[tuple[str, Attention]]:
    contexts = [example.context for example in examples]
    columns = dict(zip(contexts, map(len, bot.model.prompt_ids(contexts)), strict=True))
    contexts.sort(key=lambda context: min(abs(columns[context] - n) for n in HEAT_MAP_COLUMNS))
    shown = contexts[:HEAT_MAPS]
    return [
        (context[-1], reply.attention)
        for context, reply in zip(shown, bot.replies(shown), strict=True)
        if reply.attention
    ]


def draw_curves(metrics_file: Path) -> str | None:
    """A run's metrics.jsonl as an SVG image in a data URL; None if it has not been measured yet."""
    return read_json(metrics_file, _drawn)


def _drawn(lines: bytes) -> str | None:
    records = [json.loads(line) for line in lines.splitlines()]
    if not records:
        return None
    has_bits = all(
        record[f"{side}_bits_per_byte"] is not None
        for record in records
        for side in _SIDES
        if record[f"{side}_loss"] is not None
    )
    measure, title = ("bits_per_byte", "bits per byte") if has_bits else ("loss", "nats a token")

    figure = Figure(figsize=(9.5, 3.2), layout="constrained")
    axes = figure.subplots()
    for side, (label, colour) in _SIDES.items():
        key = f"{side}_{measure}"
        if points := [(r["step"], r[key]) for r in records if r[key] is not None]:
            axes.plot(*zip(*points, strict=True), marker="o", color=colour, label=label)
    axes.set(xlabel="step", ylabel=title, xlim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e3e7ed")
    axes.legend(frameon=False)

    image = io.BytesIO()
    figure.savefig(image, format="svg")
    return "data:image/svg+xml;base64," + b64encode(image.getvalue()).decode()
