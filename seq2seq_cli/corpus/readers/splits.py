"""Keeping held-out data out of training when it lies beside the training data."""

import re
from collections.abc import Collection
from pathlib import Path

from seq2seq_cli.errors import UserError

_SPLITS = {
    **dict.fromkeys(("train", "training", "trainset"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev", "validset", "devset"), "valid"),
    **dict.fromkeys(("test", "testing", "testset", "eval", "heldout", "holdout"), "test"),
}


def require_one_split(whole: str, parts: Collection[str]) -> None:
    """Refuse to merge the files, sheets or keys of `whole` if their names mark several splits."""
    part_in = {_split_of(part): part for part in sorted(parts, reverse=True)}
    # Beside unmarked parts only a bare name counts: driving_test.yaml is just a topic.
    has_bare_held_out_name = any(
        _SPLITS.get(name.partition(".")[0]) in ("valid", "test")
        for part in parts
        for name in Path(part.lower()).parts
    )
    if len(part_in.keys() - {None}) > 1 or (len(part_in) > 1 and has_bare_held_out_name):
        raise UserError(
            f"{whole}: this holds separate splits ({', '.join(sorted(part_in.values()))}), and "
            "merging them would train on held-out data. Name one file or folder for each, with "
            "--data or as data.train, data.valid and data.test; unpack or separate them if need be."
        )


def _split_of(part: str) -> str | None:
    words = re.findall("[a-z]+", part.lower())
    return next((_SPLITS[word] for word in words if word in _SPLITS), None)
