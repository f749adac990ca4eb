from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from seq2seq_cli.cli.options import Assignments, CheckpointPath, ConfigFile, model_and_settings
from seq2seq_cli.cli.output import notice
from seq2seq_cli.errors import UserError

_KEY_VARIABLE = "SEQ2SEQ_API_KEY"


def serve(
    checkpoint: CheckpointPath = None,
    config: ConfigFile = None,
    host: Annotated[
        str, typer.Option(metavar="H", help="The address to listen on; 0.0.0.0 for all.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")
    ] = 8000,
    api_key: Annotated[
        str | None,
        typer.Option(metavar="KEY", envvar=_KEY_VARIABLE, help="Answer only those who send this."),
    ] = None,
    public: Annotated[
        bool, typer.Option("--public", help="Let other machines in without a key.")
    ] = False,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name that the server is reached by. Repeatable."),
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="A site that may embed or call the bot. Repeatable."),
    ] = None,
    log_declined: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Collect declined questions in a CSV file to train on."),
    ] = None,
    assignments: Assignments = None,
) -> None:
    """Serve a bot as a chat page, and to any client of OpenAI's API.

    When the model is retrained, the new one takes over.

    \b
    Examples:
      seq2seq serve
      seq2seq serve --checkpoint runs/faq --log-declined declined.csv
      seq2seq serve --host 0.0.0.0 --public
    """
    from seq2seq_cli.server.access import Access
    from seq2seq_cli.server.app import build_app
    from seq2seq_cli.server.declined import DeclinedLog
    from seq2seq_cli.server.listener import is_loopback, listen, run, url_of
    from seq2seq_cli.server.live_bot import LiveBot

    if api_key and public:
        raise UserError(f"Give --api-key (or {_KEY_VARIABLE}) or --public, not both.")
    access = Access(api_key, host, allow_host or (), allow_origin or ())
    with listen(host, port, loopback_only=not (api_key or public)) as listener:
        model_file, settings = model_and_settings(checkpoint, config, assignments)
        # Without --checkpoint it stays with this run: a newer one may be a mere experiment.
        bot = LiveBot(checkpoint or model_file.parent, settings, notice)
        log = DeclinedLog(log_declined, notice) if log_declined else None
        app, url = build_app(bot, access, log), url_of(listener)
        if not is_loopback(listener):
            notice("Other machines can reach the bot, over plain HTTP: nothing is encrypted.")
        with suppress(KeyboardInterrupt), bot.following():
            notice(f"Serving {bot.name} at {url} (for OpenAI clients, {url}/v1). Ctrl-C stops.")
            run(app, listener, access.headers)
        if log:
            log.flush()
