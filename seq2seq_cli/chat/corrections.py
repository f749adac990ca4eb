"""Better replies, kept beside the model until a fine-tuning run learns them."""

import json
import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from seq2seq_cli.chat.messages import messages_line
from seq2seq_cli.files import RUNS, RunFolder, shell_word, write_atomically
from seq2seq_cli.text.normalize import gist

_FILE_NAME = "corrections.jsonl"


def record(model_file: Path, context: Sequence[str], reply: str) -> Path:
    """Add a correction, in place of any earlier one for the same context."""
    path = model_file.with_name(_FILE_NAME)
    # As bytes, so that lines which someone else wrote are kept exactly, whatever they hold.
    lines = path.read_bytes().splitlines() if path.exists() else []
    kept = b"".join(line + b"\n" for line in lines if not _answers(line, context))
    write_atomically(path, kept + messages_line([*context, reply], learn_all=False).encode())
    return path


def training_command(model_file: Path) -> str:
    """The command that learns the corrections into a run folder that is still free."""
    run = RunFolder.holding(model_file)
    name = run.path.resolve().name if run else model_file.stem
    stem = re.sub(r"-taught(-\d+)?$", "", name) + "-taught"
    outputs = (RUNS / (f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    output = next(folder for folder in outputs if not folder.exists())
    paths = (shortest_name(model_file), model_file.with_name(_FILE_NAME), output)
    base, data, new = map(shell_word, paths)
    return f"seq2seq train --from {base} --data {data} --output {new} --chat"


def shortest_name(model_file: Path) -> Path:
    """The model's run folder if that stands for this very file, or else the file."""
    run = RunFolder.holding(model_file)
    return run.path if run and run.model == model_file else model_file


def _answers(line: bytes, context: Sequence[str]) -> bool:
    try:
        said = [gist(message["content"]) for message in json.loads(line)["messages"][:-1]]
    except (ValueError, LookupError, TypeError, AttributeError):  # not a line of ours
        return False
    return said == [gist(turn) for turn in context]
