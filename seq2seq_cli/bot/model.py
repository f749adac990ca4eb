"""A checkpoint made ready to run."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from seq2seq_cli.bot.engines.engine import Engine
from seq2seq_cli.bot.engines.onnx_engine import onnx_engine
from seq2seq_cli.bot.memory import Memory
from seq2seq_cli.bot.recall.recall import Recall
from seq2seq_cli.bot.topics import Topics
from seq2seq_cli.checkpoint.schema import Checkpoint
from seq2seq_cli.corpus.dialogue import Pair, recent
from seq2seq_cli.corpus.pair_table import PairTable
from seq2seq_cli.parallel import built_once
from seq2seq_cli.search.protocol import Hypothesis
from seq2seq_cli.search.utf8 import Utf8Machine
from seq2seq_cli.text.embedder import Embedder
from seq2seq_cli.text.normalize import clean, question_key
from seq2seq_cli.text.special import END

Turns = Sequence[str]  # a conversation so far, with the prompt last


class Model:
    """Bots that differ only in settings share one. Each part is built when first needed."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.tokenizer = checkpoint.tokenizer

    @built_once
    def engine(self) -> Engine:
        if self.checkpoint.graph:
            return onnx_engine(self.checkpoint.graph, self.checkpoint.weights)
        from seq2seq_cli.bot.engines.torch_engine import load_network, torch_engine

        return torch_engine(load_network(self.checkpoint))

    @built_once
    def utf8_machine(self) -> Utf8Machine:
        return Utf8Machine(self.tokenizer.vocabulary.pieces)

    @built_once
    def memory(self) -> Memory:
        """A question bot's."""
        return Memory(Topics(self.checkpoint.examples), self._embedder(), self.checkpoint.memory)

    @built_once
    def recall(self) -> Recall:
        """A conversation bot's memory."""
        return Recall(self.checkpoint.examples, self._embedder(), self.checkpoint.memory)

    def replaced(self, checkpoint: Checkpoint, memory: Memory | None = None) -> Model:
        """A model of a changed checkpoint, which keeps the parts already built that still hold."""
        model = Model(checkpoint)
        if checkpoint.weights is self.checkpoint.weights and "engine" in vars(self):
            model.engine = self.engine
        if memory or (checkpoint.examples is self.checkpoint.examples and "memory" in vars(self)):
            model.memory = memory or self.memory
        if checkpoint.memory is self.checkpoint.memory and "recall" in vars(self):
            model.recall = self.recall
        return model

    def remembering(self, examples: list[Pair]) -> Model:
        """The same bot with other examples in its memory. Only the new texts are embedded."""
        if self.checkpoint.kind == "conversation":
            parts = self.recall.parts_for(table := PairTable.of(examples))
            return self.replaced(replace(self.checkpoint, examples=table, memory=parts))
        old = self.memory
        memory = Memory.build(Topics(examples), old.embedder, old.spelling_share, old)
        return self.replaced(
            replace(self.checkpoint, examples=examples, memory=memory.parts), memory
        )

    def without(self, pairs: Iterable[Pair]) -> Model:
        """The same question bot, had it never been taught these pairs' prompts."""
        keys = {question_key(pair.prompt) for pair in pairs}
        kept = [p for p in self.checkpoint.examples if question_key(p.prompt) not in keys]
        model = self.remembering(kept)
        model.memory.lender = self.memory
        return model

    def context(self, turns: Turns) -> tuple[str, ...]:
        """The turns that it reads."""
        return tuple(map(clean, recent(turns, self.tokenizer.form.turns, before=len(turns))))

    def prompt_ids(self, conversations: Iterable[Turns]) -> list[list[int]]:
        return self.tokenizer.prompts([self.context(turns) for turns in conversations])

    def scored(
        self,
        conversations: Sequence[Turns],
        choices: Sequence[Sequence[str]],
        most: int | None = None,
    ) -> list[list[Hypothesis]]:
        """Each conversation's choices of reply, by the log p of their first `most` tokens."""
        replies = [[tuple(ids[:most]) for ids in self.tokenizer.replies(row)] for row in choices]
        prompts = zip(self.prompt_ids(conversations), replies, strict=True)
        rows = [prompt for prompt, own in prompts for _ in own]
        totals = iter(self.engine.score(rows, list(chain(*replies))).tolist())
        return [[Hypothesis(ids, x := next(totals), x) for ids in own] for own in replies]

    def priors(self, found: Iterable[Iterable[Hypothesis]]) -> dict[tuple[int, ...], float]:
        """The log p of each reply after an empty prompt."""
        replies = list(dict.fromkeys(one.ids for row in found for one in row))
        totals = self.engine.score([[END]] * len(replies), replies)
        return dict(zip(replies, totals.tolist(), strict=True))

    def _embedder(self) -> Embedder | None:
        return Embedder(self.checkpoint.embedder) if self.checkpoint.embedder else None
