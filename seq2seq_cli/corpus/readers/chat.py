"""A list of messages, from any export or table, made into conversations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from seq2seq_cli.corpus.readers.findings import Findings, Note
from seq2seq_cli.corpus.readers.notices import typed_part
from seq2seq_cli.corpus.readers.source import NotACorpus, Source
from seq2seq_cli.corpus.readers.speakers import Speech, dialogue_of, speaker_named
from seq2seq_cli.corpus.readers.times import in_seconds

_LONG_SILENCE = 3 * 3600
_LONGEST_STAMP = 60
_FEW_SPEAKERS = 5


class Message(NamedTuple):
    place: str
    speaker: str | None  # None if the file names nobody, so that two people take turns
    text: str  # empty for a notice or an attachment
    stamp: str = ""
    conversation: str = ""  # an id, if the file gives one
    id: str = ""
    answers: str = ""  # the id of the message that this one quotes


Timed = list[tuple[float | None, Message]]


def read(source: Source, messages: Iterable[Message], is_in_order: bool = False) -> Findings:
    """Unless `is_in_order`, messages may be newest first, or from several conversations at once."""
    spoken = []
    for message in messages:
        if text := typed_part(message.text):
            spoken.append(message._replace(text=text))
        else:
            yield Note(message.place, "Notices and attachments left out")
    if spoken and not is_in_order:
        _require_recurring_speakers(source, spoken)
    times = in_seconds([message.stamp.strip()[:_LONGEST_STAMP] for message in spoken])
    chats = defaultdict(list)
    for time, message in zip(times, spoken, strict=True):
        chats[message.conversation].append((time, message))
    for timed in chats.values():
        for conversation in _conversations(timed if is_in_order else _oldest_first(timed)):
            yield from dialogue_of(conversation[0].place, list(_speeches(conversation)))


def _require_recurring_speakers(source: Source, messages: list[Message]) -> None:
    speakers = {message.speaker for message in messages}
    if not messages[0].conversation and len(speakers) > max(_FEW_SPEAKERS, 0.8 * len(messages)):
        raise NotACorpus(
            f"{source.locate(messages[0].place)}: nearly every text has another author, so these "
            "are not turns of a conversation. Give each prompt its reply, as question and answer."
        )


def _oldest_first(timed: Timed) -> Timed:
    times = [time for time, _ in timed if time is not None]
    if len(times) < len(timed):
        return timed
    # Reversing first turns round the messages that share a stamp too.
    is_newest_first = sum((one > then) - (one < then) for one, then in pairwise(times)) > 0
    return sorted(reversed(timed) if is_newest_first else timed, key=itemgetter(0))


def _conversations(timed: Timed) -> Iterator[list[Message]]:
    """One ends at a long silence, or where someone answers an older message than the last."""
    conversation: list[Message] = []
    by_id: dict[str, Message] = {}
    last = None
    for time, message in timed:
        if (quoted := by_id.get(message.answers)) and quoted.speaker != message.speaker:
            if quoted is not conversation[-1]:
                yield conversation
                conversation = [quoted]
        elif time is not None and last is not None and abs(time - last) > _LONG_SILENCE:
            yield conversation
            conversation = []
        conversation.append(message)
        if message.id:
            by_id[message.id] = message
        last = time
    if conversation:
        yield conversation


def _speeches(conversation: list[Message]) -> Iterator[Speech]:
    """One for each run of messages from a person."""
    if conversation[0].speaker is None:
        yield from (Speech(str(at % 2), one.text) for at, one in enumerate(conversation))
        return
    for speaker, run in groupby(conversation, lambda one: speaker_named(one.speaker or "")):
        yield Speech(speaker, "\n".join(message.text for message in run))
