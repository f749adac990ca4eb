"""An embedder from a folder or the Hugging Face hub. Only the model's name is ever sent."""

import hashlib
import io
import json
import os
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
from tqdm import tqdm

from seq2seq_cli.checkpoint.container import Arrays, as_array, read_contents, write_contents
from seq2seq_cli.errors import UserError
from seq2seq_cli.text.embedder import Embedder
from seq2seq_cli.training.embedders.probes import PROBES
from seq2seq_cli.training.progress import Observer

_WEIGHTS = ("model.safetensors", "onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_POOLING = "1_Pooling/config.json"
_DESCRIPTIONS = ("tokenizer.json", "config.json", _POOLING)
_PATIENCE_SECONDS = 5


class Unreachable(UserError):
    """The hub did not give the model."""


def fetch_embedder(name: str, observer: Observer) -> Arrays:
    """It is kept in the hub's cache, ready to use, and needs no network or conversion again."""
    is_folder = (folder := Path(name)).is_dir()
    if folder.is_absolute() and not is_folder:
        raise UserError(f"embedder: there is no folder {name}.")
    key, kept = _fingerprint(folder) if is_folder else name, None
    with suppress(UserError, OSError):  # missing or damaged
        kept = huggingface_hub.cached_assets_path("seq2seq", key, "1") / "embedder.safetensors"
        return read_contents(kept).arrays
    parts = _prepared(folder if is_folder else _download(name, observer), observer)
    if kept and os.access(kept.parent, os.W_OK):
        write_contents(kept, {}, parts)
    return parts


def _fingerprint(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in (folder / name for name in (*_WEIGHTS, *_DESCRIPTIONS)):
        if file.is_file():
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()[:32]


def _download(name: str, observer: Observer) -> Path:
    try:
        listing = huggingface_hub.model_info(name, timeout=_PATIENCE_SECONDS)
        present = {file.rfilename for file in listing.siblings or ()}
        wanted = [_weights_among(present, name), *_DESCRIPTIONS]
        observer.note(f"Downloading {name}, once.")
        bar = _reporting_bar(lambda done, total: observer.working("Downloading", done, total))
        paths = [
            huggingface_hub.hf_hub_download(name, file, tqdm_class=bar)
            for file in wanted
            if file in present
        ]
    except UserError:
        raise
    except Exception as error:  # the hub's HTTP library has its own classes, and has changed
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise Unreachable(f"The embedder {name} could not be downloaded ({reason}).") from None
    return Path(paths[0]).parents[wanted[0].count("/")]


def _reporting_bar(report: Callable[[int, int], None]) -> Any:
    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, **options: Any) -> None:
            options["file"] = io.StringIO()
            super().__init__(**options)

        def display(self, *_: Any, **__: Any) -> None:
            if self.total and self.total > 2**20:
                report(int(self.n), int(self.total))

    return Bar


def _weights_among(present: Collection[str], name: object) -> str:
    weights = next((file for file in _WEIGHTS if file in present), None)
    if weights is None or "tokenizer.json" not in present:
        raise UserError(
            f"embedder: {name} needs tokenizer.json, and one of {', '.join(_WEIGHTS)}. "
            "Pickled weights are never loaded, as they can run code."
        )
    return weights


def _prepared(folder: Path, observer: Observer) -> Arrays:
    present = [file for file in (*_WEIGHTS, "tokenizer.json") if (folder / file).is_file()]
    weights = folder / _weights_among(present, folder)
    pooling = json.loads((folder / _POOLING).read_bytes()) if (folder / _POOLING).is_file() else {}
    parts: dict[str, Any] = {
        "tokenizer": as_array((folder / "tokenizer.json").read_bytes()),
        "reads_first_token": np.array(bool(pooling.get("pooling_mode_cls_token"))),
        "centre": np.zeros(0, np.float32),
    }

    def probed(graph: bytes) -> Any:
        embedder = Embedder(parts | {"graph": as_array(graph)})
        return np.stack([embedder.pooled(probe) for probe in PROBES])

    if weights.suffix == ".onnx":
        graph = weights.read_bytes()
    else:
        from seq2seq_cli.training.embedders.conversion import converted

        observer.note("Converting it to run quickly. This takes up to a minute.")
        graph = converted(folder, probed)
    # Some models put all texts near one point. Measured from there, their cosines are comparable.
    return parts | {"graph": as_array(graph), "centre": probed(graph).mean(axis=0)}
