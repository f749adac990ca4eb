"""Ways to split any text into tokens: subwords, words or characters."""

import io
import json
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

import sentencepiece

from seq2seq_cli.text.normalize import CJK
from seq2seq_cli.text.special import END, SPECIAL_IDS, START, TURN, UNKNOWN

_SPACE_MARK = "▁"  # how sentencepiece writes a space
_SPLITTERS = {
    "word": re.compile(rf" ?(?:[^\W{CJK}]+|\S)|\s"),
    "char": re.compile(r".", re.DOTALL),
}


class Segmenter(ABC):
    kind: str
    pieces: list[bytes]

    @abstractmethod
    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text is given a leading space, so that its first word looks like any other."""

    @abstractmethod
    def to_bytes(self) -> bytes: ...

    def extended(self, texts: Iterable[str]) -> Self:
        """A segmenter that also spells `texts`, with every present id unchanged."""
        return self


class SubwordSegmenter(Segmenter):
    """Byte-pair encoding. Characters without a token of their own are spelt in bytes."""

    kind = "subword"

    def __init__(self, saved: bytes) -> None:
        self._model = sentencepiece.SentencePieceProcessor(model_proto=saved)
        self.pieces = [self._bytes_of(token) for token in range(len(self._model))]
        self._space_mark = [self._model.piece_to_id(f"<0x{b:02X}>") for b in _SPACE_MARK.encode()]

    @classmethod
    def learn(cls, texts: Sequence[str], size: int, splits_spaces: bool) -> Self:
        # Every character seen needs a slot, so hide the rarest and leave room for merges.
        room = (size - 256 - len(SPECIAL_IDS)) * 3 // 4
        rare = [char for char, _ in Counter("".join(texts)).most_common()[room:] if char != " "]
        hidden = dict.fromkeys(map(ord, [*rare, _SPACE_MARK]), " ")
        lines = (" " + text[:1000].translate(hidden) for text in texts)  # it skips long lines
        saved = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([" a", *lines]),  # it refuses a corpus with no letters
            model_writer=saved,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            byte_fallback=True,
            character_coverage=1.0,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            add_dummy_prefix=False,
            split_digits=True,
            user_defined_symbols=[_SPACE_MARK] if splits_spaces else [],  # never merged
            unk_id=UNKNOWN,
            bos_id=START,
            eos_id=END,
            pad_id=TURN,
            minloglevel=2,
        )
        return cls(saved.getvalue())

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        spaced = [" " + text for text in texts]
        if len(texts) < 256:  # starting its threads would cost more than the work
            return [self._encode_one(text) for text in spaced]
        return [
            self._encode_one(text) if _SPACE_MARK in text else ids
            for text, ids in zip(spaced, self._model.encode(spaced), strict=True)
        ]

    def to_bytes(self) -> bytes:
        return bytes(self._model.serialized_model_proto())

    def _encode_one(self, text: str) -> list[int]:
        first, *rest = text.split(_SPACE_MARK)  # a literal mark would come back as a space
        ids: list[int] = self._model.encode(first)
        for part in rest:
            ids += self._space_mark + self._model.encode(part)
        return ids

    def _bytes_of(self, token: int) -> bytes:
        piece: str = self._model.id_to_piece(token)
        if token in SPECIAL_IDS:
            return b""
        if self._model.is_byte(token):
            return bytes.fromhex(piece[3:5])
        return piece.replace(_SPACE_MARK, " ").encode()


class ListedSegmenter(Segmenter):
    """Whole words or single characters. Anything not listed becomes UNKNOWN."""

    def __init__(self, kind: str, tokens: Sequence[str]) -> None:
        self.kind = kind
        self._ids = {token: i for i, token in enumerate(tokens, start=len(SPECIAL_IDS))}
        self.pieces = [b""] * len(SPECIAL_IDS) + [token.encode() for token in tokens]

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return [[self._ids.get(token, UNKNOWN) for token in self._split(text)] for text in texts]

    def to_bytes(self) -> bytes:
        return json.dumps(list(self._ids)).encode()

    def extended(self, texts: Iterable[str], most: int | None = None) -> Self:
        counts = Counter(t for text in texts for t in self._split(text) if t not in self._ids)
        return type(self)(self.kind, [*self._ids, *(t for t, _ in counts.most_common(most))])

    def _split(self, text: str) -> list[str]:
        return _SPLITTERS[self.kind].findall(" " + text)


def learn_segmenter(
    kind: str, texts: Sequence[str], size: int, splits_spaces: bool = False
) -> Segmenter:
    if kind == "subword":
        return SubwordSegmenter.learn(texts, size, splits_spaces)
    return ListedSegmenter(kind, []).extended(texts, most=size - len(SPECIAL_IDS))


def load_segmenter(kind: str, saved: bytes) -> Segmenter:
    if kind == "subword":
        return SubwordSegmenter(saved)
    return ListedSegmenter(kind, json.loads(saved))
