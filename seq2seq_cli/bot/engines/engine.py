"""Decoding and scoring, from the two functions of model/inference.py, whatever runs those."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seq2seq_cli.corpus.batches import batches_by_area, padded
from seq2seq_cli.parallel import side_by_side
from seq2seq_cli.search.protocol import Ids, LogProbs
from seq2seq_cli.text.special import START
from seq2seq_cli.text.tokenizer import Rows

Array = NDArray[Any]
Function = Callable[..., Sequence[Array]]

_ROWS_AT_ONCE, _TOKENS_AT_ONCE = 128, 8192
# Prompts are padded to a multiple of this. A CPU then adds up in the same order in any batch.
_LANES = 8


class Decoding(NamedTuple):
    """Replies in progress: the step function, and a `DecoderState` as arrays."""

    run: Function
    hidden: Array
    last_ids: Ids
    prompt_ids: Ids
    matched: Ids
    prompts: Sequence[Array]
    attention: Sequence[Array] = ()  # the last step's weights, if the network has any

    def step(self, last_ids: Ids) -> tuple[LogProbs, Decoding]:
        run, hidden, earlier_ids, prompt_ids, matched, prompts, _ = self
        log_probs, hidden, matched, *attention = run(
            last_ids, hidden, earlier_ids, prompt_ids, matched, *prompts
        )
        return log_probs, Decoding(run, hidden, last_ids, prompt_ids, matched, prompts, attention)

    def select(self, parent_rows: Ids) -> Decoding:
        prompts, rows = self.prompts, parent_rows.ravel()
        prompt_count = len(prompts[0])
        kept = parent_rows[:, 0] // (len(self.last_ids) // prompt_count)
        if kept.tolist() != list(range(prompt_count)):
            prompts = [part[kept] for part in prompts]
        hidden, last_ids = self.hidden.take(rows, 1), self.last_ids.take(rows)
        prompt_ids, matched = self.prompt_ids.take(rows, 0), self.matched.take(rows, 0)
        return Decoding(self.run, hidden, last_ids, prompt_ids, matched, prompts)


class Engine(NamedTuple):
    encode: Function
    step: Function

    def start(self, prompts: Rows) -> Decoding:
        """One empty reply for each prompt, for search to step through."""
        ids, lengths = padded(prompts, _LANES)
        hidden, *encoded = self.encode(ids, lengths)
        return Decoding(self.step, hidden, np.full(len(ids), START), ids, 0 * ids, encoded)

    def score(self, prompts: Rows, replies: Rows) -> NDArray[np.float64]:
        """log p(reply | prompt) for each row."""

        def score_batch(batch: Ids) -> NDArray[np.float64]:
            return self._score([prompts[at] for at in batch], [replies[at] for at in batch])

        lengths = np.array([len(prompt) for prompt in prompts])
        batches = list(batches_by_area(lengths, _ROWS_AT_ONCE, _TOKENS_AT_ONCE))
        scores = np.empty(len(prompts))
        scores[np.concatenate(batches)] = np.concatenate(list(side_by_side(score_batch, batches)))
        return scores

    def align(self, prompt: list[int], reply: list[int]) -> NDArray[np.float32] | None:
        """The attention weights (T, S) behind each token of `reply`; None without attention."""
        decoding, rows = self.start([prompt]), list[Array]()
        for token in [START, *reply[:-1]]:
            _, decoding = decoding.step(np.array([token]))
            rows += (weights[0, 0, : len(prompt)] for weights in decoding.attention)
        return np.stack(rows) if rows else None

    def _score(self, prompts: Rows, replies: Rows) -> NDArray[np.float64]:
        places: dict[tuple[int, ...], int] = {}  # many replies are often tried on one prompt
        owners = np.array([places.setdefault(tuple(ids), len(places)) for ids in prompts])
        decoding = self.start(list(places)).select(owners[:, None])
        (ids, lengths), totals = padded(replies), np.zeros(len(replies))
        rows, tokens = np.arange(len(replies)), decoding.last_ids
        for time, column in enumerate(ids.T):
            if (kept := np.flatnonzero(lengths[rows] > time)).size < rows.size:
                rows, tokens, decoding = rows[kept], tokens[kept], decoding.select(kept[:, None])
            log_probs, decoding = decoding.step(tokens)
            tokens = column[rows]
            totals[rows] += log_probs[np.arange(len(rows)), tokens]
        return totals
