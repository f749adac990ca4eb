"""Slash commands. Each takes the session and the rest of its line, and returns what to show."""

import difflib
import os
import re
import shutil
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, get_args

from seq2seq_cli.bot.conversation import Conversation
from seq2seq_cli.chat import teaching, views
from seq2seq_cli.chat.heat_map import heat_map
from seq2seq_cli.errors import UserError
from seq2seq_cli.settings.files import parse_assignments
from seq2seq_cli.settings.schema import DecodingSettings, Strategy
from seq2seq_cli.text.display import one_line, shortened
from seq2seq_cli.text.normalize import clean

if TYPE_CHECKING:
    from seq2seq_cli.bot.reply import Reply

_SETTINGS = {key: field.description or "" for key, field in DecodingSettings.model_fields.items()}
_USUAL_CANDIDATES, _MOST_CANDIDATES = 5, 100


class Session(NamedTuple):
    conversation: Conversation
    model_file: Path
    show: Callable[[Reply], None]
    n_best: int


class Command(NamedTuple):
    run: Callable[[Session, str], str | None]
    argument: str  # as /help writes it: empty for none, in brackets if optional
    summary: str


def obey(session: Session, line: str) -> str | None:
    """Run a command, or say the line to the bot."""
    line = clean(line)
    if not line:
        return None
    if line.startswith("//") or not line.startswith("/"):
        session.show(session.conversation.reply(line.removeprefix("/"), session.n_best))
        return None
    name = line.split()[0]
    argument = line.removeprefix(name).strip()
    if name not in COMMANDS:
        fix = _suggest(name, COMMANDS) or "/help lists them."
        raise UserError(f"{name} is not a command. {fix} To say it to the bot, begin with //.")
    command = COMMANDS[name]
    if argument and not command.argument:
        raise UserError(f"{name} takes nothing after it.")
    if not argument and command.argument[:1].isalpha():
        raise UserError(f"Write {name} {command.argument}.")
    return command.run(session, argument)


def complete(line: str) -> dict[str, str]:
    """The words that may stand last in `line`, each with its meaning."""
    match line.split(" "):
        case [name] if name.startswith("/"):
            return {name: command.summary for name, command in COMMANDS.items()}
        case ["/set", _]:
            return _SETTINGS
        case ["/set", "strategy", _]:
            return dict.fromkeys(get_args(Strategy), "")
    return {}


def _help(session: Session, _: str) -> str:
    rows = [(f"{name} {command.argument}", command.summary) for name, command in COMMANDS.items()]
    return views.table([*rows, ("//TEXT", "Say text that begins with a slash.")])


def _reset(session: Session, _: str) -> str:
    session.conversation.reset()
    return "Started a new conversation."


def _retry(session: Session, _: str) -> None:
    session.show(session.conversation.retry())


def _undo(session: Session, _: str) -> str:
    prompt = session.conversation.context[-1]
    session.conversation.undo()
    return f"Took back “{shortened(prompt, 40)}” and its reply."


def _best(session: Session, count: str) -> str:
    counts = {str(n): n for n in range(1, _MOST_CANDIDATES + 1)} | {"": _USUAL_CANDIDATES}
    if count not in counts:
        raise UserError(f"/best takes a number from 1 to {_MOST_CANDIDATES}.")
    bot = session.conversation.bot
    table = views.candidates(bot.reply(session.conversation.context, counts[count]))
    if bot.responder.strategy == "greedy" and bot.checkpoint.kind != "answers":
        return f"{table}\nGreedy search finds one reply. For more: /set strategy beam"
    return table


def _set(session: Session, assignment: str) -> str:
    if not assignment:
        return views.settings(session.conversation.bot.decoding, _SETTINGS)
    written, *value = re.split(r"\s*=\s*|\s+", assignment, maxsplit=1)
    key = written.removeprefix("decoding.")
    if key not in _SETTINGS:
        fix = _suggest(key, _SETTINGS) or "/set lists them."
        raise UserError(f"{written} is not a decoding setting. {fix}")
    if value:
        try:
            settings = parse_assignments([f"decoding.{key}={value[0]}"])
        except UserError as error:
            raise UserError(str(error).removeprefix("--set: decoding.")) from None
        session.conversation.bot = session.conversation.bot.with_settings(settings)
    return views.settings(session.conversation.bot.decoding, [key])


def _tokens(session: Session, _: str) -> str:
    [ids] = session.conversation.bot.model.prompt_ids([session.conversation.context])
    return views.tokens(session.conversation.bot.model.tokenizer.vocabulary.labels(ids))


def _attention(session: Session, name: str) -> str:
    attention = session.conversation.last_reply.attention
    if attention is None:
        raise UserError("This model has no attention: it was trained with model.attention=none.")
    is_idle = not session.conversation.bot.checkpoint.uses_network
    remark = "\nThis network had no say in the reply. /best shows what the memory found." * is_idle
    if not name:
        return heat_map(attention, shutil.get_terminal_size().columns) + remark
    from seq2seq_cli.chat.picture import save_picture  # matplotlib is slow to import

    save_picture(attention, path := _path(name))
    return f"Wrote {path}.{remark}"


def _save(session: Session, name: str) -> str:
    from seq2seq_cli.chat.transcript import save_transcript  # so are the corpus readers

    prompts, replies = session.conversation.turns[::2], session.conversation.replies
    if not replies:
        raise UserError("There is nothing to save. Say something first.")
    save_transcript(list(zip(prompts, map(str, replies), strict=True)), path := _path(name))
    return f"Wrote {path}."


def _teach(session: Session, reply: str) -> str:
    return teaching.teach_reply(session.conversation, session.model_file, reply)


def _replace(session: Session, reply: str) -> str:
    return teaching.replace_reply(session.conversation, session.model_file, reply)


def _quit(session: Session, _: str) -> None:
    raise EOFError


def _suggest(word: str, known: Collection[str]) -> str | None:
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"Did you mean {close[0]}?" if close else None


def _path(name: str) -> Path:
    # Unlike Path.expanduser, this leaves a ~name that is no user's as it is.
    return Path(os.path.expanduser(one_line(name).strip("\"'")))  # noqa: PTH111


COMMANDS = {
    "/help": Command(_help, "", "List the commands."),
    "/reset": Command(_reset, "", "Start a new conversation."),
    "/retry": Command(_retry, "", "Get a different reply."),
    "/undo": Command(_undo, "", "Take back the last prompt and its reply."),
    "/best": Command(_best, "[N]", "Show the best replies, with their scores."),
    "/set": Command(_set, "[KEY [VALUE]]", "Show or change decoding settings."),
    "/tokens": Command(_tokens, "", "Show how the last prompt was split."),
    "/attention": Command(_attention, "[FILE]", "Show where the bot looked, or save a picture."),
    "/save": Command(_save, "FILE", "Write the conversation as a corpus."),
    "/teach": Command(_teach, "REPLY", "Give the last prompt a better reply."),
    "/replace": Command(_replace, "ANSWER", "Replace the last answer, for all its questions."),
    "/quit": Command(_quit, "", "Leave, as Ctrl-D does."),
}
