import errno
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from seq2seq_cli.cli.options import (
    AsJson,
    Assignments,
    CheckpointPath,
    ConfigFile,
    load_bot,
    model_and_settings,
)
from seq2seq_cli.cli.output import explained, notice, print_json
from seq2seq_cli.errors import UserError
from seq2seq_cli.text.display import one_line, printable

if TYPE_CHECKING:
    from seq2seq_cli.bot.bot import Bot
    from seq2seq_cli.bot.reply import Reply

Show = Callable[["Reply"], None]


def chat(
    prompt: Annotated[str | None, typer.Argument(help="Answer this and leave.")] = None,
    checkpoint: CheckpointPath = None,
    config: ConfigFile = None,
    strategy: Annotated[
        str | None, typer.Option(metavar="NAME", help="auto, greedy, beam, sample or rank.")
    ] = None,
    beam_size: Annotated[
        int | None, typer.Option(metavar="K", help="The width of beam search.")
    ] = None,
    n_best: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=1000, help="Give up to N candidates.")
    ] = None,
    as_json: AsJson = False,
    assignments: Assignments = None,
) -> None:
    """Talk to a bot. In the chat, /help lists the commands.

    Piped input gets one line of output for each line. A blank line starts a new conversation.

    \b
    Examples:
      seq2seq chat
      seq2seq chat --checkpoint runs/faq "When do you open?"
      seq2seq chat --strategy sample --set decoding.temperature=1.0
      seq2seq chat --json --n-best 3 < prompts.txt
    """
    flags = {"decoding.strategy": strategy, "decoding.beam_size": beam_size}
    model_file, settings = model_and_settings(checkpoint, config, assignments, flags)
    is_piped = prompt is None and not sys.stdin.isatty()
    show = partial(_show, as_json=as_json, with_candidates=bool(n_best), on_one_line=is_piped)
    if is_piped:
        _chat_through_pipes(load_bot(model_file, settings), show, n_best or 1)
    elif prompt is None:
        _chat_in_terminal(model_file, settings, show, n_best or 1)
    elif prompt.strip():
        show(load_bot(model_file, settings).reply(prompt, n_best or 1))
    else:
        raise UserError("The prompt is empty. Give some text, or leave it out to open the chat.")


def _chat_through_pipes(bot: Bot, show: Show, n_best: int) -> None:
    from seq2seq_cli.chat.piped import answers, arrivals

    try:
        for reply in answers(bot, arrivals(cast(BufferedIOBase, sys.stdin.buffer)), n_best):
            if reply:
                show(reply)
            else:
                print(flush=True)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second
            raise
        # The reader has all it wants; Python's last flush must not complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _chat_in_terminal(model_file: Path, settings: dict[str, Any], show: Show, n_best: int) -> None:
    from seq2seq_cli.chat.commands import Session, complete, obey
    from seq2seq_cli.chat.repl import Respond, run_repl
    from seq2seq_cli.chat.teaching import shortest_name

    def respond(session: Session, line: str) -> None:
        try:
            if result := obey(session, line):
                print(printable(result), flush=True)
        except (UserError, OSError, ModuleNotFoundError) as error:
            notice(one_line(explained(error)))

    def load() -> Respond:
        bot = load_bot(model_file, settings)
        with suppress(UserError):
            bot.reply("Hello")  # its parts are built on first use, so do that while the user types
        return partial(respond, Session(bot.conversation(), model_file, show, n_best))

    notice(f"Chatting with {shortest_name(model_file)}. /help lists commands; Ctrl-D leaves.")
    run_repl(load, complete)


def _show(reply: Reply, as_json: bool, with_candidates: bool, on_one_line: bool) -> None:
    if reply.prompt_was_cut:
        notice("That is more than the model reads, so it was cut to its end.")
    if as_json:
        fields = {
            "reply": reply.text,
            "confidence": reply.confidence,
            "fallback": reply.is_fallback,
            "source": reply.source,
            "question": reply.question,
            "suggestions": reply.suggestions,
        }
        candidates = [
            dict(zip(("reply", *one._fields[1:]), one, strict=True)) for one in reply.candidates
        ]
        print_json({**fields, "candidates": candidates} if with_candidates else fields)
    elif on_one_line:
        texts = [reply.text, *(other.text for other in reply.candidates[1:])]
        print("\t".join(map(one_line, texts)), flush=True)
    else:
        print(printable(reply.text), flush=True)
        if reply.suggestions:
            notice("\n".join(["Did you mean:", *(f"  {one_line(q)}" for q in reply.suggestions)]))
        if with_candidates:
            from seq2seq_cli.chat import views

            print(views.candidates(reply), flush=True)
