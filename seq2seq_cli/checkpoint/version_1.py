"""The migration from format version 1."""

from typing import Any

from seq2seq_cli.checkpoint.container import Contents, as_array
from seq2seq_cli.settings.asked import section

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


def _progress(old: dict[str, Any]) -> dict[str, Any]:
    since = old["all_pairs_since"]
    return old | {"stage": int(since is not None), "stage_began": since or 0}


def _renamed(name: str) -> str:
    for old, new in _RENAMED.items():
        name = name.replace(old, new)
    return name
