"""Chats exported as records: Telegram's, Instagram's, Discord's, or any with a turn in each."""

from collections.abc import Container, Iterable
from itertools import groupby, starmap
from typing import Any

from seq2seq_cli.corpus.readers import chat
from seq2seq_cli.corpus.readers.chat import Message
from seq2seq_cli.corpus.readers.columns import TurnColumns, find_columns, find_turn_columns
from seq2seq_cli.corpus.readers.findings import Findings
from seq2seq_cli.corpus.readers.records import convokit, messages
from seq2seq_cli.corpus.readers.records.record import Record, first_of
from seq2seq_cli.corpus.readers.speakers import has_roles, speaker_named
from seq2seq_cli.corpus.readers.times import whole_stamp

_SAMPLE = 200
_NAME_KEYS = ("name", "username", "id")  # of an author that is itself a record
_DISCORD_SPEECH = ("default", "reply", "0", "19")  # its other types are notices
# Meta's for a change of members, a call and a withdrawn message; Slack's for any notice;
# Telegram's for someone else's words.
_NOTICE_KEYS = ("users", "call_duration", "is_unsent", "subtype", "forwarded_from")


def fits(record: Record) -> bool:
    if not (listed := record.turn_list):
        return _turn_columns(record) is not None
    # A list written for training is left as it is: nothing in it is merged or taken for a notice.
    is_messages = messages.fits_messages(record)
    if is_messages and isinstance(listed[0], dict) and "role" in listed[0]:
        return False
    items = (record._replace(value=one) for one in listed[:_SAMPLE] if isinstance(one, dict))
    turns = [(item, found) for item in items if (found := _turn_columns(item))]
    if not is_messages:
        return bool(turns)
    speakers = (speaker_named(_message(item).speaker or "") for item, _ in turns)
    return any(starmap(_is_exported, turns)) and not has_roles(set(speakers))


def read(records: Iterable[Record]) -> Findings:
    """A record lists a chat's messages or, in JSON Lines, is one of them."""
    for is_chat, run in groupby(records, lambda record: bool(record.turn_list)):
        for items in (one.items(one.turn_list) for one in run) if is_chat else [list(run)]:
            # Meta repeats each reaction as a message, in the reader's language, in the same second.
            reactions = {
                (str(one.fields.get("actor")), str(one.fields.get("timestamp")))
                for item in items
                for one in item.listed("reactions")
            }
            yield from chat.read(items[0].source, (_message(item, reactions) for item in items))


def _turn_columns(item: Record) -> TurnColumns | None:
    keys = list(item.fields)
    columns = find_turn_columns(*keys)
    if not columns or columns.speaker is None or item.turn_list or convokit.fits(item):
        return None
    is_flat = not any(isinstance(value, list | dict) for value in item.fields.values())
    is_turn = is_flat or _is_exported(item, columns)
    return columns if is_turn and not find_columns(keys, item.source.settings) else None


def _is_exported(item: Record, columns: TurnColumns) -> bool:
    is_telegram = str(item.fields.get("type")).lower() == "message" and "from" in item.fields
    return columns.stamp is not None or is_telegram or isinstance(item.fields.get("author"), dict)


def _message(item: Record, reactions: Container[tuple[str, str]] = ()) -> Message:
    fields, values = item.fields, list(item.fields.values())
    columns = find_turn_columns(*fields)
    if not columns or columns.speaker is None:  # a photo with no text, or a notice with no sender
        return Message(item.place, "", "")
    author, content, day, conversation, time = (
        None if at is None else values[at] for at in columns
    )
    speaker = item.text(first_of(author, _NAME_KEYS) if isinstance(author, dict) else author)
    text = "" if _is_notice(item, author) else "".join(item.pieces(content))
    if "sender_name" in fields and "timestamp_ms" in fields:
        is_reaction = (speaker, item.text(day)[:-3]) in reactions
        text = "" if is_reaction or _announces_share(item, text) else _from_meta(text)
        speaker = _from_meta(speaker)
    speaker = speaker or item.text(fields.get("from_id"))  # a deleted Telegram account has no name
    quoted = fields.get("reply_to_message_id") or item.at("reference").fields.get("messageid")
    ids = str(fields.get("id") or ""), str(quoted or "")
    stamp = whole_stamp(item.text(day), item.text(time))
    return Message(item.place, speaker, text, stamp, item.text(conversation), *ids)


def _is_notice(item: Record, author: Any) -> bool:
    kind = item.text(item.fields.get("type")).lower()
    if kind and isinstance(author, dict):
        return kind not in _DISCORD_SPEECH
    return kind == "service" or any(map(item.fields.get, _NOTICE_KEYS))


def _announces_share(item: Record, text: str) -> bool:
    """Whether this is `Ann sent an attachment.` in any language, not a link or a story's reply."""
    link = str(item.at("share").fields.get("link") or "")
    return bool(link) and "/stories/" not in link and text.endswith(".") and "/" not in text


def _from_meta(text: str) -> str:
    """Meta's exports escape each byte of UTF-8 as if it were a character."""
    try:
        return text.encode("latin-1").decode()
    except UnicodeError:  # a copy that someone has mended
        return text
