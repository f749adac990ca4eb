"""Turns that say who spoke, and which of them are replies."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from seq2seq_cli.corpus.readers.findings import Findings, Note, RawDialogue
from seq2seq_cli.corpus.readers.notices import without_marks
from seq2seq_cli.corpus.readers.words import SMALL_TALK
from seq2seq_cli.text.normalize import clean

USERS = {
    *("user", "you", "human", "customer", "client", "prompter"),
    *("prompt", "question", "q", "input", "用户", "问", "问题"),
    *("usuario", "usuário", "utilisateur", "utente", "benutzer", "cliente", "пользователь"),
}
BOTS = {
    *("assistant", "bot", "chatbot", "ai", "gpt", "chatgpt", "bard", "bing", "model", "agent"),
    *("reply", "response", "answer", "a", "output", "助手", "机器人", "答", "回答"),
    *("asistente", "assistente", "assistent", "agente", "бот", "ассистент"),
}
_NAME = re.compile(r"\w+( \w+)?")
_NOT_SPEAKERS = ("system", "developer", "tool", "function", "function_call", "observation")


class Speech(NamedTuple):
    speaker: str  # in lower case
    text: str
    is_context_only: bool = False


def speaker_named(name: str) -> str:
    """A name as it is compared. WhatsApp puts `~` before those that are not among the contacts."""
    return " ".join(clean(without_marks(name)).casefold().lstrip("~").split())


def has_roles(speakers: set[str]) -> bool:
    """Whether this is a user with a bot. `A` is a bot beside `Q`, but not beside `B`."""
    return bool(speakers & USERS and speakers & BOTS)


def take_turns(texts: Sequence[str]) -> bool:
    """Whether these are a few names, each recurring, that mostly change from one to the next."""
    names = {text.strip() for text in texts}
    if not 2 <= len(names) <= min(4, len(texts) / 2):
        return False
    are_names = all(
        _NAME.fullmatch(name)
        and (name[0].isupper() or "_" in name)
        and name.lower() not in SMALL_TALK
        for name in names
    )
    changes = sum(one != other for one, other in pairwise(texts))
    return 2 * changes > len(texts) and (are_names or has_roles(names))


def dialogue_of(place: str, speeches: Sequence[Speech]) -> Findings:
    """Between a user and a bot only the bot's turns are replies; between people, all are."""
    turns = [speech for speech in speeches if speech.speaker not in _NOT_SPEAKERS]
    for _ in range(len(speeches) - len(turns)):
        yield Note(place, "System and tool messages left out")
    only_bot_replies = has_roles({turn.speaker for turn in turns})
    replies = []
    for at, turn in enumerate(turns[1:], 1):
        if turn.is_context_only or (only_bot_replies and turn.speaker not in BOTS):
            continue
        if turn.speaker == turns[at - 1].speaker:
            yield Note(place, "Turns not learnt because they follow the same speaker")
        else:
            replies.append(at)
    texts, speakers = [turn.text for turn in turns], [turn.speaker for turn in turns]
    yield RawDialogue(place, texts, replies, speakers)
