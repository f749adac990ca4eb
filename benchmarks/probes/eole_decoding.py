"""Eole's decoding time, from subwords to subwords. This runs in Eole's own environment."""

from typing import Any

from eole.config.run import PredictConfig
from eole.inference_engine import InferenceEnginePY

from benchmarks.probes import answer_with, fastest


def time_cases(prompts: list[str], cases: dict[str, list[dict[str, Any]]], repeats: int) -> Any:
    """Each case comes with one or more ways to set Eole up, and the fastest counts."""
    return {
        title: min((_time(prompts, way, repeats) for way in ways), key=lambda t: t["seconds"])
        for title, ways in cases.items()
    }


def _time(prompts: list[str], settings: dict[str, Any], repeats: int) -> dict[str, Any]:
    engine = InferenceEnginePY(PredictConfig(**settings))
    # One call even for batches of one, which spares Eole building an iterator for each prompt.
    seconds, (_, _, replies) = fastest(repeats, engine.infer_list, prompts)
    engine.terminate()
    return {"seconds": seconds, "lengths": [len(best.split()) for best, *_ in replies]}


if __name__ == "__main__":
    answer_with(time_cases)
