"""Eole's best known settings for DailyDialog on a CPU."""

from pathlib import Path
from typing import Any, NamedTuple

VOCABULARY_SIZES = {"subword": 4000, "word": 20_000}
_DTYPES = {"float32": "fp32", "bfloat16": "bf16"}


class Network(NamedTuple):
    """What differs between the runs. The defaults are what "Eole's size" means."""

    vocabulary: str = "subword"
    hidden_size: int = 256
    layers: int = 1
    attention: str = "general"
    input_feeding: bool = False
    tie_embeddings: bool = True
    dropout: float = 0.1
    batch_type: str = "tokens"
    batch_size: int = 1536
    learning_rate: float = 0.006
    precision: str = "float32"


def training(network: Network, text: Path, model: Path, steps: int, report_every: int) -> Any:
    """`text` is the folder of token files. The one validation and save come at the end."""

    def files(split: str) -> dict[str, str]:
        return {f"path_{side}": str(text / f"{split}.{side}") for side in ("src", "tgt")}

    return {
        "seed": 1,
        "report_every": report_every,
        "src_vocab": str(text / "vocabulary"),
        "share_vocab": True,
        "data": {"train": files("train"), "valid": files("valid")},
        "model": {
            "architecture": "custom",  # under "rnn" the encoder reads in one direction only
            "hidden_size": network.hidden_size,
            "layers": network.layers,
            "input_feed": int(network.input_feeding),
            "share_embeddings": True,
            "share_decoder_embeddings": network.tie_embeddings,
            "embeddings": {"word_vec_size": network.hidden_size, "position_encoding_type": None},
            "encoder": {"encoder_type": "brnn", "rnn_type": "GRU"},
            "decoder": {
                "decoder_type": "rnn",
                "rnn_type": "GRU",
                "bidirectional_encoder": True,
                "global_attention": network.attention,
            },
        },
        "training": {
            "model_path": str(model),
            "train_steps": steps,
            "valid_steps": steps,
            "save_checkpoint_steps": steps,
            "batch_type": network.batch_type,
            "batch_size": network.batch_size,
            "valid_batch_size": 2048,
            "bucket_size": 80_000,  # the whole corpus, so that batches are of even lengths
            "num_workers": 0,
            "compute_dtype": _DTYPES[network.precision],
            "dropout": [network.dropout],
            "normalization": "tokens",
            "optim": "adam",
            "adam_beta2": 0.98,
            "learning_rate": network.learning_rate,
            "warmup_steps": 20,
            "decay_method": "cosine",
            "max_grad_norm": 1,
            "log_attention_entropy": False,  # a statistic that costs time at every step
        },
    }


def decoding(model: Path, batch_size: int, beam_size: int, min_tokens: int, max_tokens: int) -> Any:
    return {
        "model_path": str(model),
        "src": "",  # required, even where the prompts are passed in a list
        "batch_size": batch_size,
        "beam_size": beam_size,
        "top_k": int(beam_size == 1),  # selects its greedy search over a beam of one
        "min_length": min_tokens,
        "max_length": max_tokens,
        "max_length_ratio": 0,  # or short prompts would get shorter limits
        "length_penalty": "none",  # as ours
        "alpha": 0,
    }
