"""ONNX Runtime, kept from the network and from the user's files."""

import os
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray


def load_runtime() -> Any:
    # Its builds report to Microsoft unless this is set before they load (see its Privacy.md).
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def open_session(graph: bytes, weights: Mapping[str, NDArray[Any]] | None = None) -> Any:
    """A session on one thread; callers run texts side by side."""
    onnxruntime = load_runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # errors are raised, so they need not be printed
    options.add_session_config_entry("session.load_model_format", "ONNX")
    # A graph may name files that hold its weights. No folder lies under a file, so none is found.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", f"{__file__}/none"
    )
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(x) for x in (weights or {}).values()]
    if weights:
        options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
