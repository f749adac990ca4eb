"""Beam search over a batch of prompts."""

import numpy as np

from seq2seq_cli.search.protocol import Decoding, Hypothesis, Ids, LogProbs
from seq2seq_cli.search.rules import Drafts, Rules
from seq2seq_cli.text.special import END, START

_FEW = 8  # up to here, passes of argmax beat a partition


def beam_search(
    decoding: Decoding,
    prompt_count: int,
    rules: Rules,
    width: int,
    n_best: int = 1,
    length_penalty: float = 0.0,
) -> list[list[Hypothesis]]:
    """Each prompt's best replies by log p / length^length_penalty, best first.

    A prompt is done when no reply in progress can still beat its `n_best` finished ones, or
    when `width` are finished. So asking for more replies never changes the best.
    """
    finished: list[list[Hypothesis]] = [[] for _ in range(prompt_count)]
    to_beat = np.full(prompt_count, -np.inf)
    prompts = np.arange(prompt_count)
    drafts = Drafts.empty(prompt_count)
    totals = np.zeros((prompt_count, 1), np.float32)  # (P, K); −∞ marks an empty place
    last_ids = np.full(prompt_count, START)
    best_divisor = (rules.max_tokens + 1) ** length_penalty

    while True:
        log_probs, decoding = decoding.step(last_ids)
        rules.apply(log_probs, drafts)
        totals, parents, tokens = _best_continuations(log_probs, totals, width)

        for line, place in zip(*np.nonzero(tokens == END), strict=True):
            if (log_prob := float(totals[line, place])) == -np.inf:
                continue
            totals[line, place] = -np.inf
            ids = (*drafts.ids[parents[line, place]].tolist(), END)
            found = finished[prompts[line]]
            found.append(Hypothesis(ids, log_prob, log_prob / len(ids) ** length_penalty))
            found.sort(key=lambda hypothesis: -hypothesis.score)
            if length_penalty and len(found) >= width:
                to_beat[prompts[line]] = np.inf  # with a penalty, the bound below is too loose
            elif len(found) >= n_best:
                to_beat[prompts[line]] = found[n_best - 1].score * best_divisor

        is_open = totals.max(axis=1) > to_beat[prompts]
        if not is_open.all():
            if not is_open.any():
                return [found[:n_best] for found in finished]
            prompts, totals, parents, tokens = (
                x[is_open] for x in (prompts, totals, parents, tokens)
            )
        last_ids = tokens.ravel()
        decoding = decoding.select(parents)
        drafts = rules.extend(drafts, parents.ravel(), last_ids)


def _best_continuations(
    log_probs: LogProbs, totals: LogProbs, width: int
) -> tuple[LogProbs, Ids, Ids]:
    """Each prompt's best new totals (P, width), with the rows and tokens that give them."""
    (prompt_count, held), vocabulary_size = totals.shape, log_probs.shape[1]
    first_rows = np.arange(0, totals.size, held)
    if prompt_count == 1 or width > _FEW:
        log_probs += totals.reshape(-1, 1)
        best, choices = top_k(log_probs.reshape(prompt_count, -1), width)
        parents, tokens = np.divmod(choices, vocabulary_size)
        return best, parents + first_rows[:, None], tokens

    # A batch outgrows the cache, so read each row once, and again only when its best is taken.
    totals = totals.ravel()
    offers = log_probs.argmax(axis=1)
    values = log_probs[np.arange(len(offers)), offers] + totals
    taken = []
    for _ in range(width):
        rows = first_rows + values.reshape(prompt_count, held).argmax(axis=1)
        taken.append((values[rows], rows, offers[rows]))
        log_probs[rows, offers[rows]] = -np.inf
        offers[rows] = log_probs[rows].argmax(axis=1)
        values[rows] = log_probs[rows, offers[rows]] + totals[rows]
    best, parents, tokens = (np.stack(column, axis=1) for column in zip(*taken, strict=True))
    return best, parents, tokens


def top_k(scores: LogProbs, k: int) -> tuple[LogProbs, Ids]:
    """Each row's `k` largest values and their places, largest first. Overwrites `scores`."""
    k = min(k, scores.shape[1])
    if k > _FEW:
        places = np.argpartition(scores, -k, axis=1)[:, -k:]
        values = np.take_along_axis(scores, places, axis=1)
        order = np.argsort(-values, axis=1, kind="stable")
        return np.take_along_axis(values, order, axis=1), np.take_along_axis(places, order, axis=1)
    rows = np.arange(len(scores))
    values, places = np.empty((len(rows), k), scores.dtype), np.empty((len(rows), k), np.int64)
    for rank in range(k):
        places[:, rank] = best = scores.argmax(axis=1)
        values[:, rank] = scores[rows, best]
        scores[rows, best] = -np.inf
    return values, places
