"""Greedy search and sampling: each reply grows by one chosen token a step."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from seq2seq_cli.search.protocol import Decoding, Hypothesis, Ids, LogProbs
from seq2seq_cli.search.rules import Draft, Rules
from seq2seq_cli.text.special import END, START

# From (R, V), which replies the rows are, and the step: a token for each row.
Pick = Callable[[LogProbs, list[int], int], Ids]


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

    def pick(log_probs: LogProbs, replies: list[int], step: int) -> Ids:
        values, tokens = _top_k(log_probs, k or log_probs.shape[1])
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
    replies = list(range(prompt_count * copies))
    if copies > 1:
        decoding = decoding.select(np.array(replies)[:, None] // copies)
    drafts, tokens = [Draft()] * len(replies), np.full(len(replies), START)

    while True:
        log_probs, decoding = decoding.step(tokens)
        rules.apply(log_probs, [drafts[reply] for reply in replies])
        tokens, rows = pick(log_probs, replies, len(drafts[replies[0]].ids)), []
        for row, token in enumerate(tokens.tolist()):
            draft = drafts[replies[row]]
            total = draft.log_prob + log_probs.item(row, token)
            token = END if total == -math.inf else token
            drafts[replies[row]] = rules.extend(draft, token, total)
            if token != END:
                rows.append(row)
        if not rows:
            finished = [Hypothesis(ids, total, total) for ids, total, _ in drafts]
            return [finished[at : at + copies] for at in range(0, len(finished), copies)]
        if len(rows) < len(replies):
            replies, tokens = [replies[row] for row in rows], tokens[rows]
            decoding = decoding.select(np.array(rows)[:, None])


def _top_k(scores: LogProbs, k: int) -> tuple[LogProbs, Ids]:
    """Each row's `k` largest values and their places, largest first."""
    k = min(k, scores.shape[1])
    places = np.argpartition(scores, -k, axis=1)[:, -k:]
    values = np.take_along_axis(scores, places, axis=1)
    order = np.argsort(-values, axis=1, kind="stable")
    return np.take_along_axis(values, order, axis=1), np.take_along_axis(places, order, axis=1)
