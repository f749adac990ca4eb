"""One file of a corpus, on disk or in an archive, read as text."""

import codecs
import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import IO

from seq2seq_cli.corpus.readers.limits import MAX_LINE_CHARACTERS
from seq2seq_cli.errors import UserError
from seq2seq_cli.settings.schema import DataSettings

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

FORMAT_BY_SUFFIX = {
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".yaml", ".yml"), "yaml"),
    ".parquet": "parquet",
    ".qna": "qna",
}
_SAMPLE_LINES = 200
_BOM = "\ufeff"
_ENCODING_FIX = (
    "Save the file as UTF-8, or set data.encoding to what it is, such as cp1252, gbk or utf-16."
)


class NotACorpus(UserError):
    """A file in no known format: an error if the user named it, passed over in a folder."""


def recognised_name(path: Path) -> str:
    """A file's name for recognising it: in lower case and without .gz."""
    return path.name.lower().removesuffix(".gz")


@dataclass
class Source:
    path: Path  # for a member of an archive, the archive's path and then its own
    open: Opener
    settings: DataSettings
    is_named: bool = True  # False if it was found in a folder or an archive
    partner: Source | None = None  # the second file of a two-file format
    companions: list[Source] | None = None  # the other files, if this is of a Rasa project

    @property
    def name(self) -> str:
        return recognised_name(self.path)

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix

    @property
    def encoding(self) -> str:
        # ConvoKit defines its own, so one setting serves both editions of Cornell's corpus.
        return "utf-8" if self.name == "utterances.jsonl" else self.settings.encoding

    @property
    def has_data_suffix(self) -> bool:
        """Whether this is a table or records, whatever the rest of its name suggests."""
        return self.suffix in (".csv", ".tsv", *FORMAT_BY_SUFFIX)

    @property
    def is_markdown(self) -> bool:
        return self.suffix in (".md", ".markdown", ".mdx")

    @cached_property
    def sample(self) -> list[str]:
        """The first lines that are not blank."""
        return list(islice(filter(str.strip, self.lines()), _SAMPLE_LINES))

    def start(self) -> str:
        """The first characters, however long the first line is."""
        with self._decoded() as stream:
            return stream.read(1000).removeprefix(_BOM).lstrip()

    def text(self) -> str:
        with self._decoded() as stream:
            return stream.read().removeprefix(_BOM)

    def lines(self) -> Iterator[str]:
        """Lines without their ends, read as they are needed: a corpus may be large."""
        with self._decoded() as stream:
            next_line = partial(stream.readline, MAX_LINE_CHARACTERS + 1)
            for number, ended_line in enumerate(iter(next_line, ""), 1):
                line = ended_line.removesuffix("\n")
                if len(line) > MAX_LINE_CHARACTERS:
                    problem = f"a line may hold at most {MAX_LINE_CHARACTERS:,} characters"
                    raise self.error(f"line {number}", f"{problem}. Split or remove this one.")
                if "\0" in line:
                    problem = f"this is not {self.encoding} text (it holds NUL bytes)"
                    raise self.error(f"line {number}", f"{problem}. {_ENCODING_FIX}")
                yield line.removeprefix(_BOM)  # files joined end to end have several

    def placed_lines(self) -> Iterator[tuple[str, str]]:
        return ((f"line {number}", line) for number, line in enumerate(self.lines(), 1))

    def filled_lines(self) -> Iterator[tuple[str, str]]:
        return ((place, line) for place, line in self.placed_lines() if line.strip())

    def locate(self, place: str) -> str:
        return f"{self.path}, {place}" if place else str(self.path)

    def error(self, place: str, message: str) -> UserError:
        return UserError(f"{self.locate(place)}: {message}")

    @cached_property
    def _would_be_garbled(self) -> bool:
        """An encoding such as cp1252 accepts nearly any bytes, so it can't refuse UTF-8 itself."""
        if codecs.lookup(self.encoding).name.startswith("utf"):
            return False
        with self.open() as raw, suppress(UnicodeError):
            return sum(not line.decode().isascii() for line in raw) > 0
        return False

    @contextmanager
    def _decoded(self) -> Iterator[IO[str]]:
        if self._would_be_garbled:
            problem = f"this is UTF-8, which data.encoding={self.encoding} would garble"
            raise self.error("", f"{problem}. Set data.encoding=utf-8.")
        try:
            with self.open() as raw, io.TextIOWrapper(raw, self.encoding) as stream:
                yield stream
        except UnicodeError:
            problem = f"this is not {self.encoding} text"
            raise self.error(self._undecodable_place(), f"{problem}. {_ENCODING_FIX}") from None

    def _undecodable_place(self) -> str:
        """A stream fails on a whole block, so the line is found by decoding again."""
        decoder = codecs.getincrementaldecoder(self.encoding)()
        number = 1
        with self.open() as raw:
            try:
                for line in raw:
                    number += decoder.decode(line).count("\n")
            except UnicodeDecodeError as error:
                return f"line {number}, byte 0x{error.object[error.start]:02x}"
            except UnicodeError:
                pass  # UTF-16 without a byte order mark names no byte
        return f"line {number}"
