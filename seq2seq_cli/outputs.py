"""Writing to a name that the user typed, which may be that of something they want to keep.

The rule: a file is replaced only if it is empty, or seq2seq wrote it and it has not changed since.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import platformdirs

from seq2seq_cli.errors import UserError
from seq2seq_cli.files import write_atomically


def require_replaceable(path: Path, inputs: Iterable[Path] = ()) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise UserError(f"{path}: give a file name in a folder that exists.")
    if not (path.is_file() and path.stat().st_size):
        return
    if any(path.resolve().is_relative_to(source.resolve()) for source in inputs):
        raise UserError(f"{path} is part of the corpus. Choose another name.")
    if (receipt := _receipt(path)).is_file():
        with path.open("rb") as file:
            if receipt.read_bytes() == hashlib.file_digest(file, "sha256").digest():
                return
    raise UserError(
        f"{path} already exists, and seq2seq did not write what it holds. "
        "Choose another name, or delete it."
    )


def write_output(path: Path, content: bytes) -> None:
    require_replaceable(path)
    if path.exists() and not path.is_file():  # a pipe or a device
        path.write_bytes(content)
        return
    write_atomically(path.resolve(), content)
    with suppress(OSError):  # with no receipt, the next attempt is refused, and nothing is lost
        (receipt := _receipt(path)).parent.mkdir(parents=True, exist_ok=True)
        receipt.write_bytes(hashlib.sha256(content).digest())


def _receipt(path: Path) -> Path:
    """Holds the hash of what was last written to `path`. It shows neither name nor content."""
    name = hashlib.sha256(bytes(path.resolve())).hexdigest()
    return platformdirs.user_state_path("seq2seq", appauthor=False) / "written" / name
