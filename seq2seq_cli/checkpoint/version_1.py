"""The migration from format version 1. No other file knows how that differs."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np

from seq2seq_cli.checkpoint.container import Contents, as_array
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.corpus.split import Hashes, pair_hashes
from seq2seq_cli.errors import UserError
from seq2seq_cli.files import RunFolder
from seq2seq_cli.settings.asked import Settings, data_settings, section
from seq2seq_cli.settings.files import read_settings
from seq2seq_cli.text.normalize import context_key, gist

_STILL_THERE = 0.9  # of its pairs; a few edits to a corpus are its owner's own corrections
_ABSENT = {
    "embedder": "none",
    "data.keep_text": True,
    "model.copying": False,
    "training.invented_names": 0,
    "training.weight_dropout": 0,
}
_RENAMED = {
    "network.": "weights.",
    "decoder.embedding.": "embedding.",
    "decoder.bigrams.": "bigrams.",
    "decoder.norm.": "norm.",
    "decoder.mentions.": "mentions.",
    "decoder.untied_weight": "decoder.out.weight",
    "decoder.output_bias": "decoder.out.bias",
    "spelling.": "letter_groups.",
}


def upgraded(contents: Contents) -> Contents:
    old, settings = contents.header, contents.header["settings"] | _ABSENT
    # With no examples to answer from, a question bot goes on writing its replies.
    kind = "conversation" if old["open_conversation"] else "compose"
    progress = old["progress"] and _progress(old["progress"])

    # A threshold that training had learnt was stored as if it had been asked for.
    decoding = section(settings, "decoding")
    threshold = decoding.get("fallback_threshold", 0.03 if old["open_conversation"] else 0.3)
    if not progress or progress["calibrates"]:
        decoding.pop("fallback_threshold", None)

    # Fine-tuning brings a question bot's examples to hand, so its kind is left to be chosen then.
    taught_answers = settings["training.learn_every_pair"] or old["whole_replies"]
    trained_with = {
        key: value for key, value in settings.items() if not key.startswith("decoding.")
    }
    trained_with |= {} if taught_answers else {"kind": kind}

    header = {
        "kind": kind,
        "step": old["step"],
        "prompt_form": {
            "turns": settings["data.context_turns"],
            "max_tokens": settings["data.max_prompt_tokens"],
            "is_folded": settings["vocabulary.fold_prompts"],
            "is_spaced": settings["vocabulary.spaced_punctuation"],
        },
        "segmenter": settings["vocabulary.kind"],
        "whole_replies": old["whole_replies"],
        "architecture": section(settings, "model"),
        "decoding": decoding,
        "learnt": {
            "threshold": threshold,
            "repeats": old["repeats"],
            "reply_shares": dict(old["reply_shares"]),
        },
        "trained_with": trained_with,
        "progress": progress,
    }
    arrays = {_renamed(name): array for name, array in contents.arrays.items()}
    arrays["examples"] = as_array(b'{"texts": [], "prompts": [], "replies": [], "earlier": []}')
    return contents._replace(header=header, arrays=arrays)


def taught_to(model: Path, trained: Hashes) -> list[Pair]:
    """Version 1 held no examples, so read the corpora that its runs name."""
    corpora = list(map(_corpus, _lineage(model)))
    if np.isin(trained, pair_hashes(chain(*corpora))).mean() < _STILL_THERE:
        raise UserError("Its corpus no longer holds much of what it was trained on.")
    return _trained_among(_latest(corpora, lambda pair: context_key(pair.context)), trained)


def rehearsed_by(model: Path, trained: Hashes) -> list[Pair]:
    """What a run that was fine-tuning drew on, chosen just as version 1 chose it."""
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


def _progress(old: dict[str, Any]) -> dict[str, Any]:
    since = old["all_pairs_since"]
    return old | {"stage": int(since is not None), "stage_began": since or 0}


def _renamed(name: str) -> str:
    for old, new in _RENAMED.items():
        name = name.replace(old, new)
    return name
