from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seq2seq_cli.cli.options import AsJson, Assignments, ConfigFile, load_bot, model_and_settings
from seq2seq_cli.cli.output import notice, print_json
from seq2seq_cli.errors import UserError
from seq2seq_cli.text.display import one_line

if TYPE_CHECKING:
    from seq2seq_cli.evaluation.result import Evaluation


def evaluate(
    checkpoints: Annotated[
        list[Path] | None,
        typer.Option(
            "--checkpoint",
            metavar="PATH",
            help="A run folder or model file; repeat it to compare. Default: the newest run.",
        ),
    ] = None,
    config: ConfigFile = None,
    data: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="The pairs to score. Default: the run's held-out data."),
    ] = None,
    as_json: AsJson = False,
    replies: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the replies, one a line.")
    ] = None,
    mistakes: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write every failure, the worst first.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a self-contained page.")
    ] = None,
    assignments: Assignments = None,
) -> None:
    """Measure a bot on held-out pairs, beside simple baselines.

    For a question bot, a row of --data with an empty answer is a prompt that it should decline.

    \b
    Examples:
      seq2seq evaluate
      seq2seq evaluate --checkpoint runs/faq --data asked.csv --mistakes mistakes.csv
      seq2seq evaluate --checkpoint runs/dot --checkpoint runs/concat
      seq2seq evaluate --report report.html --set decoding.strategy=beam
    """
    from seq2seq_cli.evaluation.evaluate import evaluate_bot
    from seq2seq_cli.evaluation.mistakes import mistakes_csv
    from seq2seq_cli.outputs import require_replaceable, write_output

    paths: Sequence[Path | None] = checkpoints or [None]
    models = [model_and_settings(path, config, assignments) for path in paths]
    is_comparison = len(models) > 1
    targets = [target for target in (replies, mistakes, report) if target]
    if targets and is_comparison:
        raise UserError("--replies, --mistakes and --report are for one --checkpoint at a time.")
    if len({target.resolve() for target in targets}) < len(targets):
        raise UserError("Give --replies, --mistakes and --report a file each.")
    for target in targets:  # before minutes of work, not after
        require_replaceable(target, inputs=data or [])

    named: dict[str, Evaluation] = {}
    for path, (model_file, settings) in zip(paths, models, strict=True):
        bot = load_bot(model_file, settings)
        result = evaluate_bot(bot, model_file, data or None, settings, notice)
        named[str(path) if is_comparison else "this bot"] = result

    # Files come first, as whoever reads the table may stop before its end.
    if replies:
        lines = (one_line(example.reply) for example in result.examples if example.reference)
        write_output(replies, "".join(f"{line}\n" for line in lines).encode())
    if mistakes:
        write_output(mistakes, mistakes_csv(result.examples))
    if report:
        from seq2seq_cli.evaluation.report import render_report

        write_output(report, render_report(result, bot, model_file).encode())
    if targets:
        notice(f"Wrote {', '.join(map(str, targets))}.")

    if not as_json:
        print("\n\n".join(_tables(named)))
    elif is_comparison:
        print_json([{"checkpoint": name} | one.summary() for name, one in named.items()], indent=2)
    else:
        notice(f"{result.scope} {result.standing}")
        print_json(result.summary(), indent=2)


def _tables(results: dict[str, Evaluation]) -> Iterator[str]:
    from seq2seq_cli.chat.views import table

    first, *others = results.values()
    scopes = {name: f"{one.scope} {one.standing}" for name, one in results.items()}
    shared, *differing = set(scopes.values())
    yield "\n".join(f"{name}: {scope}" for name, scope in scopes.items()) if differing else shared
    meanings = {key: meaning for one in results.values() for key, meaning in one.meanings.items()}
    columns: dict[str, Any] = {name: one.figures for name, one in results.items()}
    columns |= {} if others else first.compared
    rows = (
        [meaning.title, *(meaning.show(c[key]) if key in c else "" for c in columns.values())]
        for key, meaning in meanings.items()
    )
    yield table(rows, ["", *columns], numbers=range(1, len(columns) + 1))
    yield table((meaning.title, meaning.explanation) for meaning in meanings.values())
    if not others:
        yield first.baselines_explained
        yield from (
            f"{title}\n{table(rows, heading)}" for title, heading, rows in first.further_tables
        )
