"""A conversation as a file that `train` reads back exactly."""

import csv
import io
import json
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from seq2seq_cli.bot.corrections import as_messages
from seq2seq_cli.corpus.loader import load_corpus
from seq2seq_cli.errors import UserError
from seq2seq_cli.files import write_new
from seq2seq_cli.settings.schema import DataSettings
from seq2seq_cli.text.display import is_formula
from seq2seq_cli.text.normalize import clean

Pairs = Sequence[tuple[str, str]]

_USE_JSONL = "End the name with .jsonl, which holds any text."


def save_transcript(pairs: Pairs, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in _WRITERS:
        raise UserError(f"{path}: end the name with one of {', '.join(_WRITERS)}.")
    pairs = [(clean(prompt), clean(reply)) for prompt, reply in pairs]
    content = _WRITERS[suffix](pairs).encode()
    if _read_back(content, suffix) != pairs:
        raise UserError(f"This conversation would not read back from {suffix}. {_USE_JSONL}")
    write_new(path, content)


def _read_back(content: bytes, suffix: str) -> Pairs | None:
    """Ask the readers themselves, rather than repeat their rules here."""
    with TemporaryDirectory() as folder:
        draft = Path(folder, f"chat{suffix}")
        draft.write_bytes(content)
        try:
            corpus = load_corpus([draft], DataSettings())
        except UserError:
            return None
    return [(pair.prompt, pair.reply) for pair in corpus.pairs()]


def _messages(pairs: Pairs) -> str:
    messages = as_messages(list(chain(*pairs)), learn_all=True)
    return json.dumps({"messages": messages}, ensure_ascii=False) + "\n"


def _speakers(pairs: Pairs) -> str:
    return "".join(f"You: {prompt}\nBot: {reply}\n" for prompt, reply in pairs)


def _table(pairs: Pairs, separator: str) -> str:
    # The usual guard, a leading apostrophe, would be learnt as part of the turn.
    if any(map(is_formula, chain(*pairs))):
        raise UserError(f"A spreadsheet would run one of these turns as a formula. {_USE_JSONL}")
    table = io.StringIO()
    writer = csv.writer(table, delimiter=separator, lineterminator="\n")
    writer.writerows([("prompt", "reply"), *pairs])
    return table.getvalue()


_WRITERS: dict[str, Callable[[Pairs], str]] = {
    ".jsonl": _messages,
    ".txt": _speakers,
    ".csv": partial(_table, separator=","),
    ".tsv": partial(_table, separator="\t"),
}
