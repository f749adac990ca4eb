"""`train`: from settings to a run folder, without ever harming one that is there."""

import re
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch

from seq2seq_cli.bot.corrections import read_log, take_in
from seq2seq_cli.checkpoint.schema import Metrics
from seq2seq_cli.errors import UserError
from seq2seq_cli.files import BUNDLE, RUNS, RunFolder
from seq2seq_cli.settings.asked import CORPUS_KEYS, Settings, checked, given, overridden
from seq2seq_cli.settings.files import read_settings
from seq2seq_cli.training import resuming, run_folder, starting
from seq2seq_cli.training.loop import Loop
from seq2seq_cli.training.progress import Observer
from seq2seq_cli.training.tensorboard import require_tensorboard
from seq2seq_cli.training.workers import choose_device, is_leader, process_group

BUNDLED_RECIPE = BUNDLE / "configs" / "smalltalk.yaml"


class Run(NamedTuple):
    folder: Path
    finished: bool  # False if the observer stopped it
    history: list[Metrics]  # the lines of metrics.jsonl


def train(
    data: str | Path | Sequence[str | Path] | None = None,
    output: str | Path | None = None,
    *,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    start_from: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    observer: Observer | None = None,
    started: float | None = None,
) -> Run:
    """Train a bot; with neither `data` nor `config`, the bundled small-talk one.

    `settings`, such as {"training.max_minutes": 2}, beat the `config` file. `started` is the
    time.monotonic() from which the budget in minutes counts, if that is before this call.
    """
    started = started or time.monotonic()
    observer = observer or Observer()
    if resume and overwrite:
        raise UserError("Give --resume or --overwrite, not both.")
    flags = {"data.train": data, "output": output, "training.start_from": start_from}
    asked = checked({**(settings or {}), **given(flags)})
    if not (config or asked or overwrite):
        resume = True  # a bare `seq2seq train` picks up the bundled bot where it was left
    asked = overridden(read_settings(config) if config else {}, asked)
    if asked.get("training.tensorboard"):
        require_tensorboard()
    corpus = asked.get("data.train")
    name = corpus[0].resolve().name if corpus else BUNDLED_RECIPE.name
    home = RunFolder(asked.get("output") or RUNS / (name.partition(".")[0] or "bot"))

    with (
        run_folder.locked(home),
        _memory_guard(home),
        torch.random.fork_rng(devices=[]),
        torch.enable_grad(),
    ):
        if is_leader():
            run_folder.finish_promotion(home)
        replaces = (overwrite and home.model) or (resume and home.successor.config.is_file())
        folder = home.successor if replaces else home
        asked = _completed(asked | {"output": home.path}, home, folder, resume)
        if is_resumed := resume and folder.last.is_file():
            start = resuming.resume(folder, asked, observer)
        else:
            _require_other_than_base(home, asked)
            run_folder.require_free(home, overwrite=bool(replaces))
            start = starting.begin(asked, observer, read_log(home.corrections))
        if replaces:
            observer.note(f"The bot in {home.path} goes on answering until this one is finished.")

        progress = start.state.progress
        if progress.finished and not replaces:
            observer.note(f"{home.path} is already trained. Give a longer budget to go on.")
        try:
            if not progress.finished:
                _run(start, folder, observer, started, is_resumed)
        finally:
            if is_leader():
                _tidy_up(home)
        if is_leader() and replaces and progress.finished:
            run_folder.promote_successor(home)
        return Run(home.path, progress.finished, progress.history)


def _run(
    start: starting.Start, folder: RunFolder, observer: Observer, started: float, is_resumed: bool
) -> None:
    observer.planned(start.plan)
    if start.plan.training.tensorboard:  # a resumed run may have it without being asked
        require_tensorboard()
    with process_group(choose_device(start.plan.training.device)) as workers:
        loop = Loop(start, folder, workers, observer, started)
        if is_resumed:
            observer.note(f"Resuming from step {loop.progress.step:,}.")
        elif is_leader():
            run_folder.lay_out(folder, start.plan, start.encoded.dataset)
        loop.run()


def _tidy_up(home: RunFolder) -> None:
    """However the run ended."""
    if not home.successor.model:  # it left nothing to resume, so --resume means the old run
        shutil.rmtree(home.successor.path, ignore_errors=True)
    # A chat could only log its lessons while we held the lock.
    take_in([*home.models, *home.successor.models], read_log(home.corrections))


def _completed(asked: Settings, home: RunFolder, folder: RunFolder, resume: bool) -> Settings:
    """With a corpus, unless the run has its own, and with absolute paths."""
    if resume and folder.config.is_file() and not folder.last.is_file():
        asked = overridden(read_settings(folder.config), asked)  # killed before its first save
    elif not (asked.get("data.train") or (resume and folder.last.is_file())):
        if asked.get("training.start_from"):
            raise UserError("--from needs the new pairs to learn. Name them with --data.")
        if resume and asked.keys() == {"output"} and home.path != RUNS / BUNDLED_RECIPE.stem:
            raise UserError(f"{home.path} holds no run to resume. Check --output, or add --data.")
        asked = overridden(read_settings(BUNDLED_RECIPE), asked)
        _require_bundled(home, asked["data.train"])

    for key in given(asked).keys() & CORPUS_KEYS:
        asked[key] = tuple(path.resolve() for path in asked[key])
    if base := asked.get("training.start_from"):
        asked["training.start_from"] = base.resolve()
    if asked.get("embedder") not in (None, "none"):
        own = Path(asked["embedder"]).expanduser()
        asked["embedder"] = str(own.resolve()) if own.is_dir() else asked["embedder"]
    return checked(asked)


def _require_bundled(folder: RunFolder, corpus: Sequence[Path]) -> None:
    """Leaving out --data must not put the small-talk bot in the place of someone's own."""
    if folder.model and folder.config.is_file():
        trained_on = read_settings(folder.config).get("data.train", [])
        if [path.parts[-2:] for path in trained_on] != [path.parts[-2:] for path in corpus]:
            raise UserError(f"{folder.path} holds a bot of your own. Name its corpus with --data.")


def _require_other_than_base(folder: RunFolder, asked: Settings) -> None:
    base = asked.get("training.start_from")
    if base and folder.path.resolve() in (base, base.parent if base.is_file() else None):
        raise UserError(f"{folder.path} is the run being fine-tuned. Choose another --output.")


@contextmanager
def _memory_guard(folder: RunFolder) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # torch's CPU and MPS allocators raise a plain RuntimeError.
        is_memory = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not (
            is_memory or re.search("DefaultCPUAllocator|MPS backend out of memory", str(error))
        ):
            raise
        kept = "The last checkpoint is kept; --resume continues it. " if folder.model else ""
        raise UserError(
            f"Training ran out of memory. {kept}Lower training.batch_tokens or model.hidden_size."
        ) from None
