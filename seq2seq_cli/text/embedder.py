"""A frozen, pretrained sentence model: texts of like meaning get like vectors."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tokenizers
from numpy.typing import NDArray

from seq2seq_cli.errors import UserError
from seq2seq_cli.parallel import side_by_side
from seq2seq_cli.text.onnx_session import open_session

Vectors = NDArray[np.float32]

_MOST_TOKENS = 128
_MOST_CHARACTERS = 2000
_TEXTS_AT_ONCE = 128
_STRESS_ON_RARITY = 0.75


class Embedder:
    """Its `parts` are those of a model file: see docs/checkpoint-format.md."""

    def __init__(self, parts: Mapping[str, NDArray[Any]]) -> None:
        try:
            self._session = open_session(parts["graph"].tobytes())
            self._tokenizer = tokenizers.Tokenizer.from_buffer(parts["tokenizer"].tobytes())
        except Exception as error:  # neither library has a class for its errors
            raise UserError(f"The embedder can't be loaded: {error}") from None
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._inputs = [one.name for one in self._session.get_inputs()]
        self._reads_first_token = bool(parts["reads_first_token"])
        self._centre = parts["centre"]

    def token_weights(self, texts: Sequence[str]) -> Vectors:
        """How much each token should count. In a bank's FAQ, "card" tells little apart."""
        counts = np.zeros(self._tokenizer.get_vocab_size(), np.float32)
        for text in texts:
            counts[self._ids(text)] += 1  # once, however often it occurs
        rarity = np.log((len(texts) + 1) / (counts + 0.5)) + 0.3
        return np.asarray(rarity**_STRESS_ON_RARITY, np.float32)

    def embed(
        self,
        texts: Sequence[str],
        token_weights: Vectors | None = None,
        on_progress: Callable[[int], None] = lambda done: None,
    ) -> Vectors:
        """A vector of length 1 for each text.

        Each is run alone, because in int8 a batch shares its scales, and so changes its vectors.
        """

        def embed_one(text: str) -> Vectors:
            vector = self.pooled(text, token_weights) - self._centre
            return np.asarray(vector / max(1e-9, np.linalg.norm(vector)), np.float32)

        vectors = np.empty((len(texts), len(self._centre)), np.float32)
        for span in _spans(len(texts)):
            vectors[span] = list(side_by_side(embed_one, texts[span]))
            on_progress(span.stop)
        return vectors

    def pooled(self, text: str, token_weights: Vectors | None = None) -> Vectors:
        """The tokens' states as one vector of length 1, not yet centred."""
        ids = np.array([self._ids(text)], np.int64)
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        if self._reads_first_token:
            vector = states[0]
        else:
            vector = states.sum(axis=0) if token_weights is None else token_weights[ids[0]] @ states
        return np.asarray(vector / max(1e-9, np.linalg.norm(vector)), np.float32)

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text[:_MOST_CHARACTERS]).ids or [0]


def _spans(count: int) -> Iterator[slice]:
    return (slice(at, min(count, at + _TEXTS_AT_ONCE)) for at in range(0, count, _TEXTS_AT_ONCE))
