"""Our decoding time, from text to text."""

from collections.abc import Callable
from typing import Any

import seq2seq_cli
from benchmarks.probes import answer_with, fastest
from seq2seq_cli.bot.reply import Reply


def time_cases(model: str, prompts: list[str], cases: dict[str, Any], repeats: int) -> Any:
    timings = {}
    for title, case in cases.items():
        settings = {
            "decoding.strategy": "greedy" if case["beam_size"] == 1 else "beam",
            "decoding.beam_size": case["beam_size"],
            "decoding.min_tokens": case["min_tokens"],
            "decoding.max_tokens": case["max_tokens"],
        }
        bot = seq2seq_cli.Bot.load(model, settings)
        answer = bot.replies if case["is_batched"] else _one_at_a_time(bot.reply)
        seconds, replies = fastest(repeats, answer, prompts)
        # Attention names the very tokens that were decoded, then the end token.
        lengths = [len(reply.attention.reply_tokens) - 1 for reply in replies]
        timings[title] = {"seconds": seconds, "lengths": lengths}
    return timings


def _one_at_a_time(reply: Callable[[str], Reply]) -> Callable[[list[str]], list[Reply]]:
    return lambda prompts: [reply(prompt) for prompt in prompts]


if __name__ == "__main__":
    answer_with(time_cases)
