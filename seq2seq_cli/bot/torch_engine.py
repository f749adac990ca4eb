"""The engine that runs the network in torch."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional as F

from seq2seq_cli.checkpoint.schema import Checkpoint
from seq2seq_cli.corpus.batches import batches_by_tokens
from seq2seq_cli.model.fast.ops import prepack
from seq2seq_cli.model.fast.packing import Sequences
from seq2seq_cli.model.luong import Encoded
from seq2seq_cli.model.network import DecoderState, Seq2Seq
from seq2seq_cli.search.protocol import Ids, LogProbs
from seq2seq_cli.text.special import START
from seq2seq_cli.text.tokenizer import Rows

_TOKENS_AT_ONCE = 3000
_LOGITS_AT_ONCE = 512  # rows; few enough for the cache


def load_network(checkpoint: Checkpoint, dropout: float = 0) -> Seq2Seq:
    with torch.random.fork_rng(devices=[]):  # the caller's random numbers are not ours to use
        network = Seq2Seq(checkpoint.tokenizer.vocabulary.pieces, checkpoint.architecture, dropout)
    network.load_arrays(checkpoint.weights)
    return network


class TorchEngine:
    """It has a network of its own, so the prepacked weights can't go stale."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._network = network = load_network(checkpoint).eval()
        for weight in (*network.hidden_matrices(), network.decoder.out.weight):
            prepack(weight)

    @torch.inference_mode()
    def start(self, prompts: Rows) -> "_Decoding":
        return _Decoding(self._network, self._network.encode(prompts))

    @torch.inference_mode()
    def score(self, prompts: Rows, replies: Rows) -> NDArray[np.float64]:
        lengths = np.maximum([len(row) for row in prompts], [len(row) for row in replies])
        scores = np.empty(len(lengths))
        for batch in batches_by_tokens(lengths, _TOKENS_AT_ONCE):
            scores[batch] = self._score(
                [prompts[at] for at in batch], [replies[at] for at in batch]
            )
        return scores

    @torch.inference_mode()
    def align(self, prompt: list[int], reply: list[int]) -> NDArray[np.float32] | None:
        state, rows = self._network.encode([prompt]), []
        for token in [START, *reply[:-1]]:
            _, state, weights = self._network.step(torch.tensor([token]), state)
            if weights is None:
                return None
            rows.append(weights.flatten())
        return torch.stack(rows).numpy()

    def _score(self, prompts: Rows, reply_rows: Rows) -> NDArray[np.float32]:
        network, replies = self._network, Sequences(reply_rows, self._network.device)
        places: dict[tuple[int, ...], int] = {}  # many replies are often tried on one prompt
        rows = np.array([places.setdefault(tuple(ids), len(places)) for ids in prompts])
        state = _Decoding(network, network.encode(list(places))).select(rows[:, None]).state
        readout, targets = network(replies, state), replies.pack(replies.ids)
        spans = (slice(at, at + _LOGITS_AT_ONCE) for at in range(0, len(targets), _LOGITS_AT_ONCE))
        losses = [
            F.cross_entropy(network.logits(readout.rows(span)), targets[span], reduction="none")
            for span in spans
        ]
        return -replies.pad(torch.cat(losses)).sum(dim=1).numpy()


class _Decoding(NamedTuple):
    network: Seq2Seq
    state: DecoderState

    @torch.inference_mode()
    def step(self, last_ids: Ids) -> tuple[LogProbs, "_Decoding"]:
        logits, state, _ = self.network.step(torch.from_numpy(last_ids), self.state)
        return logits.log_softmax(dim=1).numpy(), _Decoding(self.network, state)

    def select(self, parent_rows: Ids) -> "_Decoding":
        hidden, *by_row, prompts = self.state
        prompt_count = prompts.states.shape[0]
        kept = parent_rows[:, 0] // (hidden.shape[1] // prompt_count)
        if kept.tolist() != list(range(prompt_count)):
            prompts = Encoded(*(part.index_select(0, torch.from_numpy(kept)) for part in prompts))
        rows = torch.from_numpy(parent_rows.ravel())
        last_ids, prompt_ids, matched = (part.index_select(0, rows) for part in by_row)
        state = DecoderState(hidden.index_select(1, rows), last_ids, prompt_ids, matched, prompts)
        return _Decoding(self.network, state)
