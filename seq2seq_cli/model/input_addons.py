"""Add-ons at the input: each gives vectors that are added to the tokens' embeddings."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from seq2seq_cli.model.fast.ops import Dropout, find
from seq2seq_cli.model.fast.packing import Prompts
from seq2seq_cli.text.special import END, START


class Bigrams(nn.Module):
    """A vector for each of the commonest pairs of reply tokens, added to the second one's.

    A GRU takes long to learn that "thank you" is unlike "you"; a table learns it at once.
    """

    def __init__(self, count: int, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout = Dropout(min(0.5, 3.5 * dropout))  # pairs are soon learnt by heart
        self.weight = nn.Parameter(torch.zeros(count + 1, width))  # the last is for other pairs
        self.codes = nn.Buffer(torch.full((count + 1,), 2**62))  # ascending

    def choose(self, ids: Tensor) -> None:
        """List the commonest pairs in replies laid end to end, each closed by END."""
        inputs = F.pad(ids.long(), (1, 0), value=END)
        inputs[inputs == END] = START
        codes, counts = _code(inputs[:-1], inputs[1:])[ids != END].unique(return_counts=True)
        commonest = codes[counts.argsort(descending=True, stable=True)[: len(self.codes) - 1]]
        self.codes[: len(commonest)] = commonest.sort().values

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        rows = find(_code(first, second), self.codes)
        vectors: Tensor = self.dropout(self.weight.index_select(0, rows) * 0.5)
        return vectors


def _code(first: Tensor, second: Tensor) -> Tensor:
    return torch.add(second, first, alpha=2**24)


class LetterGroups(nn.Module):
    """A vector for each prompt token from the short runs of bytes that start in it.

    "pizzas" and "piza" split into other tokens than "pizza" but share most of its runs
    (Bojanowski et al. 2017). Runs are hashed into a fixed number of rows.
    """

    RUN_LENGTHS = (3, 4, 6)
    MOST_BYTES = 16

    def __init__(self, pieces: Sequence[bytes], buckets: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(buckets, width))  # unseen runs add nothing
        # Special tokens are spelt as a gap, so that no run reaches into the next prompt.
        spelt = [piece[: self.MOST_BYTES] or b" " * max(self.RUN_LENGTHS) for piece in pieces]
        table = bytearray(b"".join(piece.ljust(self.MOST_BYTES) for piece in spelt))
        self.bytes = nn.Buffer(
            torch.frombuffer(table, dtype=torch.uint8).view(len(spelt), -1), persistent=False
        )
        self.lengths = nn.Buffer(torch.tensor([len(piece) for piece in spelt]), persistent=False)
        self.is_text = nn.Buffer(torch.tensor([bool(piece) for piece in pieces]), persistent=False)

    def forward(self, prompts: Prompts) -> Tensor:
        ids = prompts.ids.flatten()
        lengths = self.lengths[ids].masked_fill(prompts.is_padding.flatten(), 0)
        is_used = torch.arange(self.MOST_BYTES, device=ids.device) < lengths[:, None]
        stream = self.bytes[ids][is_used]  # every prompt's bytes, end to end
        code = torch.zeros_like(stream, dtype=torch.int64)
        runs = []
        for length in range(1, max(self.RUN_LENGTHS) + 1):
            code = (code * 1_000_003 + stream.roll(1 - length, 0) + 1) % (2**31 - 1)
            if length in self.RUN_LENGTHS:
                runs.append(code % self.weight.shape[0])
        offsets = (lengths.cumsum(0) - lengths) * len(runs)
        sums = F.embedding_bag(torch.stack(runs, 1).flatten(), self.weight, offsets, mode="sum")
        weights = prompts.pack(self.is_text[prompts.ids]) * 0.125
        return prompts.pack(sums.view(*prompts.ids.shape, -1)) * weights[:, None]
