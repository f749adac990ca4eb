"""Replies that a bot's owner has taught it in the chat.

A run logs them, so that they outlast training it again. The file of a bot with a memory takes
them in at once, and hands them on to fine-tuning.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from seq2seq_cli.bot.model import Model
from seq2seq_cli.checkpoint import storage
from seq2seq_cli.checkpoint.schema import Correction
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.files import write_atomically
from seq2seq_cli.text.normalize import clean, context_key

_ANSWERS = TypeAdapter[list[str] | None](list[str] | None)


def read_log(path: Path) -> list[Correction]:
    return [found for line in _lines(path) if (found := _parsed(line))]


def add_to_log(path: Path, corrections: Sequence[Correction]) -> None:
    others = [line for line in _lines(path) if not _parsed(line)]
    ours = map(_line, merged([*read_log(path), *corrections]))
    write_atomically(path, b"".join(line + b"\n" for line in (*others, *ours)))


def merged(corrections: Iterable[Correction]) -> list[Correction]:
    """The last for each prompt, which also overrules all that the earlier ones did and said."""
    latest: dict[tuple[str, ...], Correction] = {}
    for one in corrections:
        earlier = latest.pop(key := context_key(one.pair.context), None)
        if earlier and one.overrules is not None:
            overrules = {*one.overrules, *(earlier.overrules or []), earlier.pair.reply}
            one = one._replace(overrules=sorted(overrules - {one.pair.reply}))
        latest[key] = one
    return list(latest.values())


def standing(corrections: Sequence[Correction], pairs: Sequence[Pair]) -> list[Correction]:
    """Those whose prompts have no newer answer in `pairs`, each with what it overrules there."""
    answers = defaultdict(set)
    for pair in pairs if corrections else ():
        answers[context_key(pair.context)].add(pair.reply)
    kept = []
    for pair, overrules in merged(corrections):
        rivals = answers[context_key(pair.context)] - {pair.reply}
        if overrules is None or rivals <= set(overrules):
            kept.append(Correction(pair, sorted(rivals) if overrules is None else overrules))
    return kept


def corrected(model: Model, corrections: Sequence[Correction]) -> Model:
    """A bot with a memory that has taken them in; the very same one, if it had."""
    checkpoint = model.checkpoint
    lessons = standing(corrections, checkpoint.examples)
    retaught = {context_key(one.pair.context) for one in lessons}
    examples = [one.pair for one in lessons]
    examples += [pair for pair in checkpoint.examples if context_key(pair.context) not in retaught]
    taken_in = {one.pair for one in checkpoint.corrections}
    if set(examples) == set(checkpoint.examples) and all(one.pair in taken_in for one in lessons):
        return model
    model = model.remembering(examples)
    all_lessons = merged([*checkpoint.corrections, *lessons])
    return model.replaced(replace(model.checkpoint, corrections=all_lessons))


def take_in(model_files: Iterable[Path], corrections: Sequence[Correction]) -> None:
    """Change those whose bots have a memory, as they are on disk now."""
    for path in model_files if corrections else ():
        checkpoint, state = storage.load_whole(path)
        if checkpoint.has_memory:
            changed = corrected(Model(checkpoint), corrections).checkpoint
            if changed is not checkpoint:
                storage.save(path.resolve(), changed, state)


def as_messages(turns: Sequence[str], learn_all: bool) -> list[dict[str, object]]:
    """In OpenAI's format. The last turn is the bot's, and alone is learnt unless `learn_all`."""
    messages: list[dict[str, object]] = []
    for age, turn in enumerate(reversed(turns)):
        if age % 2:
            messages.append({"role": "user", "content": turn})
        else:
            weight = {} if learn_all or age == 0 else {"weight": 0}
            messages.append({"role": "assistant", "content": turn, **weight})
    return messages[::-1]


def _lines(path: Path) -> list[bytes]:
    """As bytes, so that lines which someone else wrote are kept exactly."""
    return path.read_bytes().splitlines() if path.is_file() else []


def _line(correction: Correction) -> bytes:
    (context, reply), overrules = correction
    record = {"messages": as_messages([*context, reply], learn_all=False)}
    extra = {} if overrules is None else {"overrules": overrules}
    return json.dumps(record | extra, ensure_ascii=False).encode()


def _parsed(line: bytes) -> Correction | None:
    try:
        record = json.loads(line)
        *context, reply = (clean(message["content"]) for message in record["messages"])
        overrules = _ANSWERS.validate_python(record.get("overrules"))
    except ValueError, LookupError, TypeError, AttributeError:  # not a line of ours
        return None
    return Correction(Pair(tuple(context), reply), overrules) if context and reply else None
