"""The one path from text to ids, shared by training, evaluation and chat."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from seq2seq_cli.text.spacing import spaced
from seq2seq_cli.text.special import END, TURN
from seq2seq_cli.text.vocabulary import Vocabulary

Rows = Sequence[Sequence[int]]

_CHARACTERS_A_TOKEN = 32  # at most; a paste is cut to this before it is split into tokens


@dataclass(frozen=True)
class PromptForm:
    """How turns are put to the encoder."""

    turns: int = 1
    max_tokens: int = 256
    is_folded: bool = False  # in case and spacing
    is_spaced: bool = False  # the corpus writes `Well , fine .`

    def normalized(self, turn: str) -> str:
        if self.is_folded:
            return spaced(unicodedata.normalize("NFKC", turn).casefold().replace("’", "'"))
        return spaced(turn) if self.is_spaced else turn


@dataclass(frozen=True)
class Tokenizer:
    vocabulary: Vocabulary
    form: PromptForm

    def prompts(self, contexts: Sequence[Sequence[str]]) -> list[list[int]]:
        """Each context's turns, parted by TURN and closed by END. A long one keeps its end."""
        limit = self.form.max_tokens
        turns = [
            self.form.normalized(turn[-limit * _CHARACTERS_A_TOKEN :])
            for context in contexts
            for turn in context
        ]
        encoded = iter(self.vocabulary.encode(turns))
        prompts = []
        for context in contexts:
            ids: list[int] = []
            for _ in context:
                ids += [TURN, *next(encoded)]
            prompts.append([*ids[1:], END][-limit:])
        return prompts

    def replies(self, texts: Sequence[str]) -> list[list[int]]:
        return [[*ids, END] for ids in self.vocabulary.encode_replies(texts)]

    def is_cut(self, turn: str) -> bool:
        """Whether a last turn fills all the room. Losing older turns is no news."""
        limit = self.form.max_tokens
        is_short = turn.isascii() and 2 * len(turn) + 2 < limit  # even with a space after each
        return not is_short and len(self.prompts([[turn]])[0]) >= limit
