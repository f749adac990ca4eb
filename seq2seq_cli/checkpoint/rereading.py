"""For a model that holds no examples: its pairs, from the corpora that its runs name."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, compress
from pathlib import Path

import numpy as np

from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.corpus.split import Hashes, pair_hashes
from seq2seq_cli.errors import UserError
from seq2seq_cli.files import RunFolder
from seq2seq_cli.settings.asked import Settings, data_settings
from seq2seq_cli.settings.files import read_settings
from seq2seq_cli.text.normalize import context_key, gist

_STILL_THERE = 0.9  # of its pairs; a few edits to a corpus are its owner's own corrections


def taught_to(model: Path, trained: Hashes) -> list[Pair]:
    corpora = list(map(_corpus, _lineage(model)))
    if np.isin(trained, pair_hashes(chain(*corpora))).mean() < _STILL_THERE:
        raise UserError("Its corpus no longer holds much of what it was trained on.")
    return _trained_among(_latest(corpora, lambda pair: context_key(pair.context)), trained)


def rehearsed_by(model: Path, trained: Hashes) -> list[Pair]:
    """What a version-1 run that was fine-tuning drew on, chosen just as it chose."""
    run = RunFolder(model.parent)
    if not (run.config.is_file() and _base(read_settings(run.config))):
        return []
    corpora: list[list[Pair]] = []
    with suppress(UserError):  # version 1 went on without a corpus that was gone
        corpora.extend(map(_corpus, _lineage(model)))
    earlier = _latest(corpora, lambda pair: gist(pair.prompt))[sum(map(len, corpora[:1])) :]
    return _trained_among(earlier, trained)


def _corpus(settings: Settings) -> list[Pair]:
    from seq2seq_cli.corpus.loader import load_corpus  # its readers would slow every chat's start

    data = data_settings(settings)
    return load_corpus(data.train, data).pairs(data.context_turns)


def _latest(newest_first: list[list[Pair]], key: Callable[[Pair], object]) -> list[Pair]:
    pairs: list[Pair] = []
    for older in newest_first:
        retaught = set(map(key, pairs))
        pairs += [pair for pair in older if key(pair) not in retaught]
    return pairs


def _trained_among(pairs: list[Pair], trained: Hashes) -> list[Pair]:
    """Leave out the held-out split, and anything added to the files since."""
    return list(compress(pairs, np.isin(pair_hashes(pairs), trained)))


def _lineage(model: Path | None) -> Iterator[Settings]:
    seen = set()
    while model and model not in seen:
        seen.add(model)
        run = RunFolder(model) if model.is_dir() else RunFolder.holding(model)
        if not (run and run.config.is_file()):
            raise UserError(f"{model}: the run folder that names its corpus is gone.")
        yield (settings := read_settings(run.config))
        model = _base(settings)


def _base(settings: Settings) -> Path | None:
    base = settings.get("training.start_from")
    return base.resolve() if base and settings.get("training.rehearse") else None
