"""The `seq2seq` command. Commands import what they need when they run, so --help is quick."""

import io
import sys
from typing import Annotated

import typer

from seq2seq_cli import __version__
from seq2seq_cli.cli import chat, evaluate, init, inspect, serve, train
from seq2seq_cli.cli.output import explained, notice
from seq2seq_cli.errors import UserError

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (train.train, evaluate.evaluate, chat.chat, serve.serve, inspect.inspect, init.init):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"seq2seq {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Train a small chatbot on your own conversations, measure it, and talk to it.

    \b
    Examples:
      seq2seq train --chat                 the bundled small-talk bot
      seq2seq train --data faq.csv --chat  a bot of your own
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        # On Windows, typer would expand *, ? and $NAME, in a prompt too.
        app(prog_name="seq2seq", windows_expand_args=False)
    except (UserError, OSError, ModuleNotFoundError) as error:
        notice(explained(error))
        sys.exit(2)
