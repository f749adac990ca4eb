"""Between a checkpoint and its file."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from seq2seq_cli.checkpoint import rereading, version_1
from seq2seq_cli.checkpoint.container import (
    Contents,
    as_array,
    damaged,
    in_group,
    prefixed,
    read_contents,
    write_contents,
)
from seq2seq_cli.checkpoint.schema import Checkpoint, Header, Progress, TrainingState
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.corpus.pair_table import PairTable
from seq2seq_cli.errors import UserError
from seq2seq_cli.text.segmenters import load_segmenter
from seq2seq_cli.text.tokenizer import Tokenizer
from seq2seq_cli.text.vocabulary import Vocabulary

_SHARED_FIELDS = [name for name in Header.model_fields if name in Checkpoint.__annotations__]
_ARRAY_GROUPS = ("weights", "embedder", "memory", "graph")


def save(path: Path, checkpoint: Checkpoint, state: TrainingState | None = None) -> None:
    vocabulary = checkpoint.tokenizer.vocabulary
    header = Header(
        prompt_form=checkpoint.tokenizer.form,
        segmenter=vocabulary.segmenter.kind,
        whole_replies=list(vocabulary.whole_replies),
        **{name: getattr(checkpoint, name) for name in _SHARED_FIELDS},
    ).model_dump(mode="json")
    arrays: dict[str, NDArray[Any]] = {
        "vocabulary": as_array(vocabulary.segmenter.to_bytes()),
        "trained": checkpoint.trained,
        "examples": _packed(checkpoint.examples),
    }
    for group in _ARRAY_GROUPS:
        arrays |= prefixed(group, getattr(checkpoint, group))
    if state:
        header["progress"] = state.progress.model_dump(mode="json")
        arrays |= prefixed("optimizer", state.optimizer) | {"earlier": _packed(state.earlier)}
    write_contents(path, header, arrays)


def load(path: Path) -> Checkpoint:
    with _opened(path) as contents:
        return _checkpoint(contents)


def is_checkpoint(path: Path) -> bool:
    try:
        return bool(read_contents(path))
    except UserError:
        return False


def load_whole(path: Path) -> tuple[Checkpoint, TrainingState | None]:
    with _opened(path) as contents:
        header, arrays, version = contents
        checkpoint = _checkpoint(contents)
        if not header.get("progress"):
            return checkpoint, None
        earlier = (
            rereading.rehearsed_by(path, checkpoint.trained)
            if version == 1
            else list(_unpacked(arrays["earlier"]))
        )
        progress = Progress(**header["progress"])
        return checkpoint, TrainingState(progress, in_group("optimizer", arrays), earlier)


def load_with_examples(path: Path) -> tuple[Checkpoint, list[Pair]]:
    """A model to fine-tune, and what it should not forget."""
    checkpoint = load(path)
    if checkpoint.examples:
        return checkpoint, list(checkpoint.examples)
    try:
        return checkpoint, rereading.taught_to(path, checkpoint.trained)
    except UserError as error:
        raise UserError(
            f"{path} holds none of its examples, and they can't be read again. {error}\n"
            "Fine-tuning would make it forget them. Put its corpus back, or train on old and "
            "new data together, or accept the loss with --set training.rehearse=false."
        ) from None


@contextmanager
def _opened(path: Path) -> Iterator[Contents]:
    try:
        contents = read_contents(path)
        yield version_1.upgraded(contents) if contents.version == 1 else contents
    except LookupError, ValueError, TypeError:
        raise damaged(path, "checkpoint does not hold what its format requires") from None


def _checkpoint(contents: Contents) -> Checkpoint:
    header, arrays = Header.model_validate(contents.header), contents.arrays
    segmenter = load_segmenter(header.segmenter, arrays["vocabulary"].tobytes())
    parts: dict[str, Any] = {name: getattr(header, name) for name in _SHARED_FIELDS}
    parts |= {group: in_group(group, arrays) for group in _ARRAY_GROUPS}
    return Checkpoint(
        tokenizer=Tokenizer(Vocabulary(segmenter, header.whole_replies), header.prompt_form),
        trained=arrays["trained"],
        examples=_unpacked(arrays["examples"]),
        **parts,
    )


def _packed(pairs: Sequence[Pair]) -> NDArray[Any]:
    text = json.dumps(vars(PairTable.of(pairs)), ensure_ascii=False, separators=(",", ":"))
    return as_array(text.encode())


def _unpacked(array: NDArray[Any]) -> PairTable:
    return PairTable(**json.loads(array.tobytes()))
