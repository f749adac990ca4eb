import time
from pathlib import Path
from typing import Annotated

import typer

from seq2seq_cli.cli.chat import chat
from seq2seq_cli.cli.options import Assignments, ConfigFile, settings_from
from seq2seq_cli.cli.output import notice
from seq2seq_cli.files import shell_word


def train(
    config: ConfigFile = None,
    data: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="The corpus: a file, folder or archive. Repeatable."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder. Default: runs/NAME.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue a stopped run.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a trained run.")] = False,
    start_from: Annotated[
        Path | None, typer.Option("--from", metavar="CHECKPOINT", help="Fine-tune this model.")
    ] = None,
    then_chat: Annotated[bool, typer.Option("--chat", help="Open the chat afterwards.")] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Show the settings and losses.")
    ] = False,
    assignments: Assignments = None,
) -> None:
    """Train a bot; with no data, the bundled small-talk one.

    The simplest corpus has a prompt, a tab and its reply on each line. CSV, spreadsheets, JSON,
    YAML and chat transcripts work too: `seq2seq inspect PATH` shows what is understood.

    \b
    Examples:
      seq2seq train --chat
      seq2seq train --data faq.csv
      seq2seq train --config bot.yaml --set training.max_minutes=5
      seq2seq train --output runs/faq --resume
      seq2seq train --from runs/faq --data more.csv
    """
    started = time.monotonic()
    settings = settings_from(assignments)

    from seq2seq_cli.cli.process import load_torch

    load_torch()
    from seq2seq_cli.cli.training_display import TrainingDisplay
    from seq2seq_cli.training.train import train
    from seq2seq_cli.training.workers import is_leader

    with TrainingDisplay(is_silent=not is_leader(), is_verbose=verbose) as display:
        run = train(
            data or None,
            output,
            config=config,
            settings=settings,
            start_from=start_from,
            resume=resume,
            overwrite=overwrite,
            observer=display,
            started=started,
        )
    if not is_leader():
        return
    folder = shell_word(run.folder)
    if not run.finished:
        notice(f"Stopped and saved. To go on:\n  seq2seq train --output {folder} --resume")
        raise typer.Exit(128 + (display.signal_received or 2))
    notice(
        f"The bot is in {folder}. Next:\n"
        f"  seq2seq chat --checkpoint {folder}\n"
        f"  seq2seq evaluate --checkpoint {folder}"
    )
    if then_chat:
        chat(checkpoint=run.folder)
