"""Where things live on disk, and how a file is replaced safely."""

import os
import re
import shlex
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from seq2seq_cli.errors import UserError

if TYPE_CHECKING:
    from filelock import BaseFileLock


RUNS = Path("runs")

_PACKAGE = Path(__file__).parent
# A wheel carries configs/ and data/ inside the package; a checkout has them beside it.
BUNDLE = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent


class RunFolder:
    """The files that one training run leaves."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.best = path / "best.safetensors"
        self.last = path / "last.safetensors"
        self.config = path / "config.yaml"
        self.metrics = path / "metrics.jsonl"
        self.held_out_pairs = path / "held-out-pairs.json"
        self.held_out_figures = path / "held-out-figures.json"
        self.tensorboard = path / "tensorboard"
        self.corrections = path / "corrections.jsonl"

    @property
    def successor(self) -> RunFolder:
        """Where the run that is to replace this one trains, so that this one goes on answering."""
        return RunFolder(self.path / ".next")

    @property
    def models(self) -> list[Path]:
        """Those that exist, in the order in which they are saved."""
        return [file for file in (self.last, self.best) if file.is_file()]

    def lock(self) -> BaseFileLock:
        """Whoever changes the run's models holds this."""
        from filelock import FileLock

        return FileLock(self.path / ".lock")

    @property
    def model(self) -> Path | None:
        return next((file for file in (self.best, self.last) if file.is_file()), None)

    @classmethod
    def around(cls, model_file: Path) -> RunFolder | None:
        """Its folder, if it has the name of a run's model."""
        run = cls(model_file.parent)
        return run if model_file in (run.best, run.last) else None

    @classmethod
    def holding(cls, model_file: Path) -> RunFolder | None:
        """The run that wrote `model_file`, unless the file has been moved out of it."""
        run = cls.around(model_file)
        return run if run and run.config.is_file() else None


def corrections_log(model_file: Path) -> Path:
    """A run's, or else the file's own, as other models may lie beside it."""
    run = RunFolder.around(model_file)
    return run.corrections if run else model_file.with_suffix(".corrections.jsonl")


def model_name(model_file: Path) -> str:
    run = RunFolder.around(model_file)
    return run.path.resolve().name if run else model_file.stem


def find_model(checkpoint: str | Path | None) -> Path:
    """The model file for a run folder or a file; for None, that of the newest run under runs/."""
    if checkpoint is None:
        models = [model for path in RUNS.glob("*") if (model := RunFolder(path).model)]
        if not models:
            raise UserError(
                f"There is no trained run under {RUNS}/. "
                "Run `seq2seq train` first, or name a model with --checkpoint."
            )
        return max(models, key=lambda model: model.stat().st_mtime)
    path = Path(checkpoint)
    if path.is_file():
        return path
    if not path.is_dir():
        raise UserError(f"{path}: no such checkpoint. Give a run folder or a .safetensors file.")
    if model := RunFolder(path).model:
        return model
    raise UserError(f"{path}: this folder holds no checkpoint. Has `seq2seq train` saved one yet?")


def read_json[T](path: Path, parse: Callable[[bytes], T]) -> T:
    """A file of a run folder, which someone may have edited."""
    try:
        return parse(path.read_bytes())
    except ValueError, LookupError, TypeError, RecursionError:
        raise UserError(f"{path}: this file is damaged. Restore it, or delete it.") from None


def shell_word(path: Path) -> str:
    """A path as it must be typed in a command."""
    if sys.platform != "win32":
        return shlex.quote(str(path))
    # No Windows path holds a double quote, and between them & and its like are plain text.
    return str(path) if re.fullmatch(r"[\w.:\\/-]+", str(path)) else f'"{path}"'


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` whole or not at all, even if the disk fills or the power fails."""
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        replace_file(draft, path)
    except OSError as error:
        raise UserError(
            f"{path}: could not be written ({error.strerror}). Any earlier version is intact. "
            "Check the folder and its free space, then try again."
        ) from error
    finally:
        if draft.is_file():
            draft.unlink()


def replace_file(source: Path, target: Path) -> None:
    for _ in range(20):  # Windows won't replace a file while `chat` is reading it
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.1)
    source.replace(target)


def write_new(path: Path, content: bytes) -> None:
    """For what can't be made again, such as a chat: even one that we wrote must not be replaced."""
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        raise UserError(f"{path} already exists. Choose another name.") from None
    except OSError as error:
        raise UserError(
            f"{path}: could not be written ({error.strerror}). Check the name and its folder."
        ) from None
