"""The questions that the bot declined, as a table for its owner to fill in and train on.

The owner may edit, move or delete it at any time. So it is opened afresh for each question,
and only ever added to.
"""

import codecs
import csv
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Lock
from typing import BinaryIO

from seq2seq_cli.corpus.readers.source import FORMAT_BY_SUFFIX
from seq2seq_cli.errors import UserError
from seq2seq_cli.server import limits
from seq2seq_cli.text.display import inert, one_line
from seq2seq_cli.text.normalize import question_key

# `train` reads this heading, yet no corpus of the owner's has it. Excel needs the mark for UTF-8.
_HEADING = codecs.BOM_UTF8 + b"question (declined),answer\r\n"
_HEADING_AS_SAVED = re.compile(rb'(?:\xef\xbb\xbf)?"?question \(declined\)"?([,;\t])')
_MOST_HELD = 1_000


class DeclinedLog:
    def __init__(self, path: Path, notify: Callable[[str], None]) -> None:
        if path.suffix.lower() in FORMAT_BY_SUFFIX:
            raise UserError(f"{path}: the log is a CSV file, so end its name in .csv.")
        self._path, self._notify, self._lock = path, notify, Lock()
        self._held: dict[str, str] = {}  # cells by key, until the file can take them
        self._content, self._keys = b"", set[str]()  # of the file, when last seen
        self._complaint = ""
        with self._opened():  # a wrong name should stop the server from starting
            pass

    def add(self, question: str) -> None:
        if len(question) > limits.LOGGED_CHARACTERS:
            return
        cell = inert(one_line(question))
        with self._lock:
            if len(self._held) < _MOST_HELD:
                self._held.setdefault(question_key(cell), cell)
        self.flush()

    def flush(self) -> None:
        """A log that can't be written must not cost a visitor their reply."""
        with self._lock:
            try:
                if self._held:
                    self._write_held()
                    self._complaint = ""
            except UserError as error:
                if self._complaint != str(error):
                    self._complaint = str(error)
                    self._notify(f"Declined questions are not being logged. {error}")

    def _write_held(self) -> None:
        with self._opened() as (file, content, separator):
            self._require_room(content)
            if content != self._content:
                self._content, self._keys = content, self._keys_in(content, separator)
            if cells := [cell for key, cell in self._held.items() if key not in self._keys]:
                addition = b"\r\n" * (not content.endswith(b"\n")) + _rows(cells, separator)
                self._require_room(content + addition)
                file.write(addition)
                file.flush()
                self._content += addition
        self._keys.update(self._held)
        self._held.clear()

    @contextmanager
    def _opened(self) -> Iterator[tuple[BinaryIO, bytes, str]]:
        """The file, what it holds, and the separator that a spreadsheet last saved it with."""
        foreign = UserError(
            f"{self._path} is not a log of declined questions, whose first row is "
            "`question (declined),answer`. Choose another name."
        )
        try:
            if self._path.exists() and not self._path.is_file():
                raise foreign
            with open(self._path, "a+b", opener=partial(os.open, mode=0o600)) as file:
                if not file.tell():
                    file.write(_HEADING)
                file.seek(0)
                content = file.read(limits.LOG_BYTES + 1)
                if not (heading := _HEADING_AS_SAVED.match(content)):
                    raise foreign
                yield file, content, heading[1].decode()
        except OSError as error:
            raise UserError(
                f"{self._path}: could not be written ({error.strerror}). "
                "Check its folder, and close any program that has it open."
            ) from None

    def _keys_in(self, content: bytes, separator: str) -> set[str]:
        try:
            text = io.StringIO(content.decode("utf-8-sig"), newline="")
            rows = csv.reader(text, delimiter=separator, strict=True)
            return {question_key(row[0]) for row in rows if row}
        except UnicodeError, csv.Error:  # what we added would be garbled
            raise UserError(f"{self._path} can't be read. Save it again as CSV in UTF-8.") from None

    def _require_room(self, content: bytes) -> None:
        if len(content) > limits.LOG_BYTES:
            raise UserError(f"{self._path} is full. Move it away, and a new one is begun.")


def _rows(cells: list[str], separator: str) -> bytes:
    """Always quoted, or a spreadsheet that expects another separator could find a formula."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL)
    writer.writerows((cell, "") for cell in cells)
    return text.getvalue().encode()
