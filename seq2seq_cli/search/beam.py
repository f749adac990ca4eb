"""Beam search over a batch of prompts."""

import heapq
import math
from collections.abc import Iterator, Sequence

import numpy as np

from seq2seq_cli.search.protocol import Decoding, Hypothesis, LogProbs
from seq2seq_cli.search.rules import Draft, Rules
from seq2seq_cli.text.special import END, START

Offer = tuple[float, int, int]  # −log p of a draft with one more token; its row; that token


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
    best_divisor = (rules.max_tokens + 1) ** length_penalty

    def to_beat(found: list[Hypothesis]) -> float:
        if length_penalty and len(found) >= width:
            return math.inf  # with a penalty, the bound below is too loose
        return found[n_best - 1].score * best_divisor if len(found) >= n_best else -math.inf

    unsettled, drafts, last_ids = finished, [Draft()] * prompt_count, [START] * prompt_count
    while True:
        log_probs, decoding = decoding.step(np.array(last_ids))
        rules.apply(log_probs, drafts)
        best = _best_offers(log_probs, drafts, len(unsettled), width)
        still_unsettled, parents, extended = [], [], []
        for found, offers in zip(unsettled, best, strict=True):
            rows, beam = [], []
            for cost, row, token in offers:
                if token == END and cost < math.inf:
                    ids = (*drafts[row].ids, END)
                    found.append(Hypothesis(ids, -cost, -cost / len(ids) ** length_penalty))
                    found.sort(key=lambda hypothesis: -hypothesis.score)
                    cost = math.inf  # which marks an empty place
                rows.append(row)
                beam.append(rules.extend(drafts[row], token, -cost))
            if max(draft.log_prob for draft in beam) > to_beat(found):
                still_unsettled.append(found)
                parents.append(rows)
                extended += beam
        if not still_unsettled:
            return [found[:n_best] for found in finished]
        unsettled, drafts, decoding = still_unsettled, extended, decoding.select(np.array(parents))
        last_ids = [draft.ids[-1] for draft in drafts]


def _best_offers(
    log_probs: LogProbs, drafts: Sequence[Draft], prompt_count: int, width: int
) -> Iterator[Sequence[Offer]]:
    """For each prompt, the best ways to extend its drafts. Overwrites `log_probs`."""

    def offer(row: int, token: int) -> Offer:
        return -drafts[row].log_prob - log_probs.item(row, token), row, token

    held = len(drafts) // prompt_count
    firsts = list(map(offer, range(len(drafts)), log_probs.argmax(axis=1).tolist(), strict=True))
    heaps = [sorted(firsts[at : at + held]) for at in range(0, len(firsts), held)]
    rounds = [[heap[0] for heap in heaps]]
    # A row is read again only when its best token has been taken.
    for _ in range(min(width, held * log_probs.shape[1]) - 1):
        for _, row, token in rounds[-1]:
            log_probs[row, token] = -math.inf
        rows = [row for _, row, _ in rounds[-1]]
        tokens = log_probs.take(rows, axis=0).argmax(axis=1).tolist()
        for heap, row, token in zip(heaps, rows, tokens, strict=True):
            heapq.heapreplace(heap, offer(row, token))
        rounds.append([heap[0] for heap in heaps])
    return zip(*rounds, strict=True)
