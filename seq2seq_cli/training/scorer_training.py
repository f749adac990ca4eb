"""Learning the scorer: each prompt must pick its reply out of the batch's replies."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from seq2seq_cli.bot.recall.recall import Texts
from seq2seq_cli.bot.recall.scorer import Scorer
from seq2seq_cli.checkpoint.container import Arrays, in_group, prefixed
from seq2seq_cli.model.fast.ops import dropout
from seq2seq_cli.text.phrases import Phrases, phrases, places
from seq2seq_cli.text.turn_vectors import as_floats
from seq2seq_cli.training.optimizer import AdamW, schedule

NEIGHBOURS = 8  # pairs in a row go together, so that a talk's other turns are wrong replies too

_LISTED_PHRASES = 8192
_WORDING_WIDTH, _HIDDEN_WIDTH, _CODE_WIDTH = 64, 256, 64
_BATCH, _EPOCHS = 256, 5
_RATE = 0.003
_FIRST_CURVES = [[9.0, 2.0, -14.0], [2.0, 0.0, -4.0]]


class ScorerTraining:
    def __init__(self, texts: Texts, vectors: NDArray[np.int8], base: Arrays) -> None:
        """`vectors` are those of the `texts`. A `base` memory lends its learnt scorer."""
        self._texts = texts
        self._packed = np.pad(vectors, ((0, 1), (0, 0)))  # row −1 is none
        hashes = phrases(list(texts.rows))
        self._listed = base["phrases"] if base else _commonest(hashes)
        for lot in np.array_split(hashes, 16):  # in place, as a large memory has millions
            lot[:] = places(lot, self._listed)
        self._phrases = torch.from_numpy(hashes.view(np.int32))
        lent = {name: torch.tensor(x) for name, x in in_group("scorer", base).items()}
        self._scorer = Scorer(lent or _first_weights(len(self._listed), vectors.shape[1]))

    def learn(self, seconds: float, on_progress: Callable[[int, int], None]) -> None:
        weights = {name: x.requires_grad_() for name, x in self._scorer.weights.items()}
        table, curves = (AdamW({name: weights.pop(name)}) for name in ("table", "curves"))
        groups = [(AdamW(weights), 1, 1.0), (table, 10, 0.3), (curves, 15, 0.0)]  # pace, decay
        count = len(self._texts.prompts)
        batches = [batch for _ in range(_EPOCHS) for batch in _shuffled(count).split(_BATCH)]
        began = time.monotonic()
        for step, batch in enumerate(batches):
            fraction = max(step / len(batches), (time.monotonic() - began) / seconds)
            if fraction >= 1:
                break
            self._loss(batch).backward()
            for optimizer, pace, decay in groups:
                optimizer.step(_RATE * pace * schedule(step, fraction), decay)
            on_progress(int(100 * fraction), 100)
        on_progress(100, 100)

    @torch.no_grad()
    def parts(self) -> Arrays:
        self._scorer.weights["table"][0] = 0  # for padding and unlisted phrases
        spans = torch.arange(len(self._phrases)).split(4096)
        codes = [self._scorer.code("reply", self._vectors(at), self._wordings(at)) for at in spans]
        weights = {name: x.detach().numpy() for name, x in self._scorer.weights.items()}
        own = {"phrases": self._listed, "codes": torch.cat(codes).half().numpy()}
        return own | prefixed("scorer", weights)

    def _loss(self, batch: Tensor) -> Tensor:
        prompts, replies, earlier = (torch.from_numpy(rows)[batch] for rows in self._texts[1:])
        code = partial(self._scorer.code, dropout=partial(dropout, share=0.1, training=True))
        last, said = self._vectors(prompts), self._vectors(replies)
        is_given = dropout(torch.ones(len(batch), 1), 0.3, True).sign()  # a chat starts with none
        logits = self._scorer.fit(
            code("prompt", last, self._wordings(prompts, 0.2))
            @ code("reply", said, self._wordings(replies, 0.2)).T,
            last @ said.T,
            (self._vectors(earlier) * is_given) @ said.T,
        )
        return F.cross_entropy(logits, torch.arange(len(batch)))

    def _vectors(self, turns: Tensor) -> Tensor:
        return torch.from_numpy(as_floats(self._packed[turns.numpy()]))

    def _wordings(self, turns: Tensor, lost: float = 0) -> Tensor:
        rows = self._phrases[turns].long()
        is_kept = dropout((rows > 0).float(), lost, True) > 0
        sizes = is_kept.sum(dim=1)
        table = self._scorer.weights["table"]
        sums = F.embedding_bag(rows[is_kept], table, sizes.cumsum(0) - sizes, mode="sum")
        return sums * (sizes[:, None] + 1).rsqrt()


def _shuffled(count: int) -> Tensor:
    """The numbers up to `count`, in runs of neighbours."""
    runs = torch.arange(count).roll(int(torch.randint(NEIGHBOURS, ()))).split(NEIGHBOURS)
    return torch.cat([runs[at] for at in torch.randperm(len(runs)).tolist()])


def _commonest(hashes: Phrases) -> NDArray[np.uint32]:
    found, counts = np.unique(hashes[hashes > 0], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_LISTED_PHRASES]
    return np.sort(np.append(found[commonest[counts[commonest] > 2]], np.uint32(0)))


def _first_weights(phrase_count: int, width: int) -> dict[str, Tensor]:
    weights = {"table": 0.02 * torch.randn(phrase_count, _WORDING_WIDTH)}
    weights["curves"] = torch.tensor(_FIRST_CURVES)
    for side in ("prompt", "reply"):
        weights[f"{side}.vector"] = 0.03 * torch.randn(width, _HIDDEN_WIDTH)
        weights[f"{side}.wording"] = 0.03 * torch.randn(_WORDING_WIDTH, _HIDDEN_WIDTH)
        weights[f"{side}.bias"] = torch.zeros(_HIDDEN_WIDTH)
        weights[f"{side}.out"] = 0.02 * torch.randn(_HIDDEN_WIDTH, _CODE_WIDTH)
        weights[f"{side}.out_bias"] = torch.zeros(_CODE_WIDTH)
    return weights
