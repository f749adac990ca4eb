"""Greedy search and sampling: each reply grows by one chosen token a step."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from seq2seq_cli.search.beam import top_k
from seq2seq_cli.search.protocol import Decoding, Hypothesis, Ids, LogProbs
from seq2seq_cli.search.rules import Drafts, Rules
from seq2seq_cli.text.special import END, START

Pick = Callable[[LogProbs, Ids, int], Ids]  # (R, V), which replies the rows are, the step -> (R)


def greedy_search(decoding: Decoding, prompt_count: int, rules: Rules) -> list[list[Hypothesis]]:
    return _grow(decoding, prompt_count, 1, rules, lambda log_probs, *_: log_probs.argmax(axis=1))


def sample(
    decoding: Decoding,
    draws: NDArray[np.float64],
    rules: Rules,
    temperature: float,
    k: int,
    top_p: float,
) -> list[list[Hypothesis]]:
    """`draws` (P, samples, steps) are uniform numbers, so each prompt brings its own luck."""
    prompt_count, samples, steps = draws.shape
    by_reply = draws.reshape(-1, steps)

    def pick(log_probs: LogProbs, replies: Ids, step: int) -> Ids:
        values, tokens = top_k(log_probs.copy(), k or log_probs.shape[1])
        mass = np.exp((values - values[:, :1]) / temperature).cumsum(axis=1)
        rows = np.arange(len(mass))
        nucleus = mass[rows, (mass < top_p * mass[:, -1:]).sum(axis=1)]
        landing = by_reply[replies, step] * nucleus
        places: Ids = (mass < landing[:, None]).sum(axis=1)
        return tokens[rows, places]

    return _grow(decoding, prompt_count, samples, rules, pick)


def _grow(
    decoding: Decoding, prompt_count: int, copies: int, rules: Rules, pick: Pick
) -> list[list[Hypothesis]]:
    replies = np.arange(prompt_count * copies)
    if copies > 1:
        decoding = decoding.select(replies[:, None] // copies)
    finished: dict[int, Hypothesis] = {}
    drafts = Drafts.empty(len(replies))
    totals = np.zeros(len(replies))
    tokens = np.full(len(replies), START)

    while len(replies):
        log_probs, decoding = decoding.step(tokens)
        rules.apply(log_probs, drafts)
        tokens = pick(log_probs, replies, drafts.ids.shape[1])
        rows = np.arange(len(replies))
        totals += log_probs[rows, tokens]
        if (has_ended := (tokens == END) | (totals == -np.inf)).any():
            for row in rows[has_ended].tolist():
                ids, total = (*drafts.ids[row].tolist(), END), float(totals[row])
                finished[replies[row]] = Hypothesis(ids, total, total)
            rows, replies, totals, tokens = (x[~has_ended] for x in (rows, replies, totals, tokens))
            if len(rows):
                decoding = decoding.select(rows[:, None])
        drafts = rules.extend(drafts, rows, tokens)
    return [[finished[p * copies + copy] for copy in range(copies)] for p in range(prompt_count)]
