"""An evaluation as one HTML page that needs no other file, no script and no network."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from seq2seq_cli.bot.bot import Bot
from seq2seq_cli.bot.reply import Attention
from seq2seq_cli.evaluation.curves import draw_curves
from seq2seq_cli.evaluation.mistakes import worst_first
from seq2seq_cli.evaluation.result import Evaluation, Example
from seq2seq_cli.files import RunFolder
from seq2seq_cli.text.normalize import printable, word_f1

LISTED_REPLIES = 8
HEAT_MAPS = 4
HEAT_MAP_COLUMNS = range(5, 15)  # fewer show no pattern, and more don't fit beside another map


class HeatMap(NamedTuple):
    prompt: str
    attention: Attention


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
        name=run.path.resolve().name if run else model_file.name,
        data=result.data,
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


def _heat_maps(bot: Bot, examples: Sequence[Example]) -> list[HeatMap]:
    contexts = [example.context for example in examples]
    columns = dict(zip(contexts, map(len, bot.model.prompt_ids(contexts)), strict=True))
    contexts.sort(key=lambda context: min(abs(columns[context] - n) for n in HEAT_MAP_COLUMNS))
    shown = contexts[:HEAT_MAPS]
    return [
        HeatMap(context[-1], reply.attention)
        for context, reply in zip(shown, bot.replies(shown), strict=True)
        if reply.attention
    ]
