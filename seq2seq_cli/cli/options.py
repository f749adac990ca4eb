"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seq2seq_cli.cli.output import notice
from seq2seq_cli.cli.process import starting_up
from seq2seq_cli.errors import UserError
from seq2seq_cli.files import find_model

if TYPE_CHECKING:
    from seq2seq_cli.bot.bot import Bot

Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change one setting. Repeatable."),
]
ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="A YAML config, or a bundled recipe's name."),
]
CheckpointPath = Annotated[
    Path | None,
    typer.Option(
        "--checkpoint",
        metavar="PATH",
        help="A run folder or model file. Default: the newest run under runs/.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Flags = dict[str, Any] | None  # options that stand for settings, by their keys


def settings_from(assignments: Assignments, flags: Flags = None) -> dict[str, Any]:
    """The settings on the command line: `--set` values, then the named flags that were given."""
    from seq2seq_cli.settings.asked import checked, given
    from seq2seq_cli.settings.files import parse_assignments

    return parse_assignments(assignments or ()) | checked(given(flags or {}), "command line")


def model_and_settings(
    checkpoint: CheckpointPath, config: ConfigFile, assignments: Assignments, flags: Flags = None
) -> tuple[Path, dict[str, Any]]:
    """The model file that --checkpoint or --config points to, and the settings to use it with."""
    from seq2seq_cli.settings.asked import given, within
    from seq2seq_cli.settings.files import read_settings

    typed = settings_from(assignments, flags)
    if checkpoint and config:
        raise UserError("Give --checkpoint or --config, not both.")
    in_file = read_settings(config) if config else {}
    path = checkpoint or (in_file | typed).get("output")
    model_file = find_model(path)
    if path is None:
        notice(f"Using the newest run, {model_file.parent}.")
    # The file's other settings describe training, which is over.
    usable = given(within(in_file, "data", "decoding"))
    for key in ("data.train", "data.valid", "data.context_turns", "data.max_prompt_tokens"):
        usable.pop(key, None)  # the run knows what it really used
    return model_file, usable | typed


def load_bot(model_file: Path, settings: dict[str, Any]) -> Bot:
    with starting_up():
        from seq2seq_cli.bot.bot import Bot

        return Bot.load(model_file, settings)
