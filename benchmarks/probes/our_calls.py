"""The Python API's calls on a trained bot."""

from statistics import median

from benchmarks.probes import answer_with, fastest
from seq2seq_cli import Bot


def time_calls(run: str, prompts: list[str]) -> dict[str, float]:
    loading, bot = fastest(1, Bot.load, run)
    first, _ = fastest(1, bot.reply, prompts[0])
    return {
        "`Bot.load` and a first reply, s": loading + first,
        "`reply`, ms": 1000 * median(fastest(1, bot.reply, prompt)[0] for prompt in prompts),
        "`replies`, ms each": 1000 * fastest(1, bot.replies, prompts)[0] / len(prompts),
    }


if __name__ == "__main__":
    answer_with(time_calls)
