"""A bot that follows its model file as that is retrained, taught or replaced."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread
from typing import Any

from seq2seq_cli.bot.bot import Bot
from seq2seq_cli.bot.reply import Reply
from seq2seq_cli.errors import UserError
from seq2seq_cli.files import find_model, model_name
from seq2seq_cli.text.normalize import clean

_SECONDS_BETWEEN_LOOKS = 0.5


class LiveBot:
    def __init__(
        self, source: Path, settings: Mapping[str, Any], notify: Callable[[str], None]
    ) -> None:
        self._source, self._settings, self._notify = source, settings, notify
        self._seen = self._tried = self._stamp()
        self._load()
        self.name = clean(model_name(find_model(source).resolve()))

    def replies(self, conversations: Sequence[Sequence[str]], n_best: int) -> list[Reply]:
        return self._bot.replies(conversations, n_best)

    @contextmanager
    def following(self) -> Iterator[None]:
        stop = Event()

        def follow() -> None:
            while not stop.wait(_SECONDS_BETWEEN_LOOKS):
                self.look()

        Thread(target=follow).start()
        try:
            yield
        finally:
            stop.set()

    def look(self) -> None:
        """Take up a changed file once two looks agree, as it may be halfway through a copy."""
        before, self._seen = self._seen, self._stamp()
        if self._seen != before or self._seen == self._tried:
            return
        self._tried = self._seen
        try:
            self._load()
        except Exception as error:  # whatever is wrong with the new one, the old one works
            self._notify(f"The earlier model goes on answering. {error}")
        else:
            self._notify(f"Now answering with the new model in {self._source}.")

    def _load(self) -> None:
        file = find_model(self._source)
        bot = Bot.load(file, self._settings)
        bot.replies(["Hello"])  # proves that it works, and builds its parts before anyone waits
        self.created = int(file.stat().st_mtime)
        self._bot = bot  # a batch under way ends on the old one

    def _stamp(self) -> tuple[int, ...] | None:
        try:
            status = find_model(self._source).stat()
        except UserError, OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
