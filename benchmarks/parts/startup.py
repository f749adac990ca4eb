"""Whole commands, start-up included: piped `seq2seq chat` against `eole predict`."""

import sys

from benchmarks import peer_settings
from benchmarks.bench import Bench, Results
from benchmarks.markdown import table, times
from benchmarks.processes import seq2seq

PROMPT_COUNTS = {"chat, 1 prompt": 1, "chat, 1,000 prompts": 1000}
BEAM_SIZE = 5


def measure_peer(bench: Bench) -> Results:
    peer = bench.peer
    prompts, replies = peer.folder / "prompts", peer.folder / "replies"
    settings = peer_settings.decoding(
        peer.model(), batch_size=64, beam_size=BEAM_SIZE, min_tokens=1, max_tokens=40
    )
    settings |= {"src": str(prompts), "output": str(replies)}
    results = {}
    for title, count in PROMPT_COUNTS.items():
        prompts.write_text("\n".join(peer.subwords(bench.corpus.prompts(count))) + "\n")
        commands = [peer.command("predict", settings) for _ in range(bench.scale.repeats)]
        _require_replies(replies.read_text(), count)
        results[title] = min(command.seconds for command in commands)
    return results


def measure_ours(bench: Bench) -> Results:
    longest_run = max(bench.recipe_runs.iterdir(), key=lambda run: float(run.name))
    chat = ["chat", "--checkpoint", longest_run, "--strategy", "beam", "--beam-size", BEAM_SIZE]
    repeats = range(bench.scale.repeats)
    results = {}
    for title, count in PROMPT_COUNTS.items():
        prompts = "\n".join(bench.corpus.prompts(count)) + "\n"
        commands = [seq2seq(*chat, stdin=prompts) for _ in repeats]
        _require_replies(commands[0].output, count)
        results[title] = min(command.seconds for command in commands)
    return results | {"--help": min(seq2seq("--help").seconds for _ in repeats)}


def present(bench: Bench, ours: Results, peer: Results) -> str:
    rows = [
        [title, f"{ours[title]:.2f}", f"{peer[title]:.2f}", times(peer[title] / ours[title])]
        for title in PROMPT_COUNTS
    ]
    help_row = ["--help", f"{ours['--help']:.2f}", "", ""]
    return table(["whole command", "seconds", "Eole", "speed"], [*rows, help_row])


def _require_replies(output: str, count: int) -> None:
    if (found := len(output.splitlines())) != count:
        sys.exit(f"{count} prompts got {found} replies.")
