"""Telling by their names what the columns of a table, or the keys of a record, hold."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from seq2seq_cli.corpus.readers.limits import MAX_COLUMNS
from seq2seq_cli.corpus.readers.words import ANSWER_WORDS, QUESTION_WORDS
from seq2seq_cli.settings.schema import DataSettings
from seq2seq_cli.text.normalize import clean

# Likelier names come first: beside `question`, a `context` column is not the prompt.
_PROMPT_NAMES = (
    *("prompt", "question", "instruction", "query", "input", "pattern", "request", "utterance"),
    *QUESTION_WORDS,
    *("q", "message", "text", "user", "human", "customer", "you"),
    *("context", "post", "source", "src"),
)
_REPLY_NAMES = (
    *("reply", "replies", "response", "answer", "completion", "output"),
    *ANSWER_WORDS,
    *("a", "bot", "chatbot", "assistant", "ai", "gpt", "agent", "target", "tgt", "trg"),
)
_USUAL_NAMES = {*_PROMPT_NAMES, *_REPLY_NAMES}
_QUALIFIER = "(?:user|customer|human|bot|chatbot|assistant|ai|agent|expected|correct|faq)"
_DECORATED = re.compile(rf"(?:{_QUALIFIER} ?)?(\w\w+?)(?: ?text)?(?: \(.*\))?")
_BOT_SAYS = re.compile(r"(bot|chatbot|assistant|ai|agent) ?(message|utterance|text|says)")
_WORDING = re.compile(
    r"(alt|alternate|alternative|similar|other) ?(question|wording|phrasing)s?"
    r"|(question )?(variation|variant|paraphrase|alternative|wording|phrasing)s?"
)

_TURN_NAMES = (  # for each field of TurnColumns, likelier names first
    "speaker, sender name, sender, author, from, role, character, username, user name, user, "
    "name, who, person, speaker name, author name, speaker id, sender id, user id, agent",
    "text, message, content, utterance, line, dialogue, body, msg, message text, value",
    "timestamp ms, date unixtime, timestamp, datetime, created at, sent at, ts, date, time",
    "conversation id, conv id, dialogue id, dialog id, session id, chat id, thread id, ticket id, "
    "conversation, session, conversation number, conversation no, dialog, thread, scene, episode",
    "time, date",
)

FIX = (
    "Set data.prompt_column and data.reply_column to the names of the two columns, "
    "or, if there is no header, to their numbers (from 1)."
)


class PairColumns(NamedTuple):
    prompt: int
    reply: int
    wordings: tuple[int, ...] = ()  # other ways to put the prompt
    subjects: tuple[int, ...] = ()  # what an instruction is about, which is added to it


class TurnColumns(NamedTuple):
    speaker: int | None
    text: int
    stamp: int | None
    conversation: int | None
    time: int | None  # the stamp's other half, where day and time are apart


@lru_cache(maxsize=256)  # every record of a JSON file asks again
def find_turn_columns(*headings: str) -> TurnColumns | None:
    """The positions of a turn's text, and of who said it or in which conversation."""
    names = map(plain_name, headings[:MAX_COLUMNS])
    place_of = {name.replace(" ", ""): at for at, name in enumerate(names)}

    def first(usual: str) -> int | None:
        wanted = usual.replace(" ", "").split(",")
        return next((place_of[name] for name in wanted if name in place_of), None)

    speaker, text, stamp, conversation, time = map(first, _TURN_NAMES)
    if text is None or (speaker is None and conversation is None):
        return None
    return TurnColumns(speaker, text, stamp, conversation, None if time == stamp else time)


def find_columns(names: Sequence[str], settings: DataSettings) -> PairColumns | None:
    """The positions in `names` of the prompt and the reply, if both are there."""
    return _find_columns(tuple(names[:MAX_COLUMNS]), settings.prompt_column, settings.reply_column)


def with_subjects(instruction: str, subjects: Sequence[str]) -> str:
    """Alpaca's `input` and Dolly's `context` follow the instruction, on a line of their own."""
    return "\n".join([instruction, *filter(None, subjects)])


def is_column_name(cell: str) -> bool:
    """Whether this is a usual heading that nobody would say, unlike `you` or `a`."""
    name = _core(plain_name(cell))
    return name not in ("you", "a", "q") and name in _USUAL_NAMES


def plain_name(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", clean(name).casefold()).lstrip("#").strip(" :：*\"'")


@lru_cache(maxsize=256)  # every record of a JSON file asks again
def _find_columns(
    headings: tuple[str, ...], prompt_name: str | None, reply_name: str | None
) -> PairColumns | None:
    names = list(map(plain_name, headings))
    replies = _candidates(names, reply_name, _REPLY_NAMES)
    # `Question 2` is another wording only if there is no `Answer 2` for it to go with.
    stems = [name.rstrip("0123456789. ") for name in names]
    if len(_candidates(stems, None, _REPLY_NAMES)) > 1:
        stems = [str(at) for at in range(len(names))]
    prompts = _candidates(names, prompt_name, _PROMPT_NAMES)
    prompts = prompts or _candidates(stems, prompt_name, _PROMPT_NAMES)
    both = next(((one, other) for one in prompts for other in replies if one != other), None)
    if both is None:
        return None
    prompt = both[0]
    others = [at for at in range(len(names)) if at not in both]
    wordings = [at for at in others if stems[at] == stems[prompt] or _WORDING.fullmatch(stems[at])]
    subjects = [at for at in others if names[at] in ("input", "context")]
    return PairColumns(
        *both,
        wordings=() if prompt_name else tuple(wordings),
        subjects=tuple(subjects) if names[prompt] == "instruction" else (),
    )


def _candidates(names: Sequence[str], given: str | None, usual: Sequence[str]) -> list[int]:
    if given is not None:
        return [at for at, name in enumerate(names) if name == plain_name(given)]
    ranks = {at: usual.index(core) for at, core in enumerate(map(_core, names)) if core in usual}
    return sorted(ranks, key=ranks.__getitem__)


def _core(name: str) -> str:
    """The usual name within a plain one such as `user questions` or `answer (english)`."""
    if _BOT_SAYS.fullmatch(name):
        return "bot"
    decorated = _DECORATED.fullmatch(name)
    core = decorated[1] if decorated else name
    spellings = (name, core, core.removesuffix("s")) if len(core) > 2 else (name,)
    return next((one for one in spellings if one in _USUAL_NAMES), name)
