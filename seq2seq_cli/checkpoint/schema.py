"""What a model file holds: a trained bot and, in a run's last save, the state of its training."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from seq2seq_cli.checkpoint.container import Arrays
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.corpus.split import Hashes, pair_hashes
from seq2seq_cli.model.architecture import Architecture
from seq2seq_cli.settings.asked import Settings
from seq2seq_cli.settings.schema import DecodingSettings, Kind
from seq2seq_cli.text.tokenizer import PromptForm, Tokenizer

Metrics = dict[str, Any]  # one line of metrics.jsonl


class Correction(NamedTuple):
    """A reply that was taught in the chat."""

    pair: Pair
    # The answers that it was taught in place of, if known. It yields to any other, as newer.
    overrules: list[str] | None = None


class Learnt(BaseModel, frozen=True):
    """What training found out about how to reply. These are not settings."""

    threshold: float  # the confidence under which a reply is declined
    repeats: list[tuple[tuple[int, ...], int]] = []  # runs of tokens, and the most copies in a row
    # By a reply's hash: the probability that it is due where its prompts have several replies.
    reply_shares: dict[int, float] = {}
    replaced: dict[str, str] = {}  # for a reply that the network may still write, the new one
    fallback: str | None = None  # the corpus's own, or one in its language
    enough_evidence: float = 1.0  # from the memory, for a confidence of a half
    network_weight: float = 0.0  # the decoder's share of an answer's score


class Header(BaseModel):
    """The parts of a `Checkpoint` that are stored as JSON."""

    kind: Kind
    step: int
    prompt_form: PromptForm
    segmenter: str
    whole_replies: list[str]
    architecture: Architecture
    decoding: DecodingSettings
    learnt: Learnt
    trained_with: Settings
    corrections: list[Correction] = []


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """All that it takes to reply, as plain data."""

    kind: Kind
    step: int
    tokenizer: Tokenizer
    architecture: Architecture
    weights: Arrays
    decoding: DecodingSettings
    learnt: Learnt
    trained_with: Settings  # only for further training, so loading never checks them
    trained: Hashes  # of every pair that it has been trained on
    examples: Sequence[Pair]  # those that it answers from or must rehearse, new lessons first
    corrections: list[Correction] = field(default_factory=list)  # that it has taken in
    embedder: Arrays = field(default_factory=dict)  # a frozen sentence model
    memory: Arrays = field(default_factory=dict)  # what finds the examples that suit a prompt
    graph: Arrays = field(default_factory=dict)  # the network, exported

    @property
    def uses_network(self) -> bool:
        return self.kind != "answers" or self.learnt.network_weight > 0

    @property
    def has_memory(self) -> bool:
        """Whether it answers from its examples, and so can learn another without training."""
        return self.kind == "answers" or bool(self.memory)

    @property
    def known(self) -> Hashes:
        """Of every pair that has a part in its replies, so that a score on it is not held out."""
        if self.kind != "answers":
            return np.union1d(self.trained, pair_hashes(one.pair for one in self.corrections))
        remembered = pair_hashes(self.examples)
        return np.union1d(remembered, self.trained) if self.uses_network else remembered

    @property
    def settings(self) -> Settings:
        decoding = {f"decoding.{key}": value for key, value in self.decoding}
        return self.trained_with | decoding | {"kind": self.kind}


class Progress(BaseModel):
    """How far a run has come."""

    data_digest: str
    already_learnt: list[int]  # pairs kept out of the split, as the earlier model knows them
    holds_out_names: bool = False
    corrections: list[Correction] = []  # those that stood when the run began
    step: int = 0
    tokens: int = 0
    epochs: float = 0.0
    seconds: float = 0.0  # of all the commands that worked on this run
    setup_seconds: float | None = None
    stage: int = 0
    stage_began: int = 0  # the step
    validated_at: float = 0.0  # the fraction of the budget
    best_loss: float | None = None
    is_best: bool = False  # whether best.safetensors should hold these same weights
    finished: bool = False
    history: list[Metrics] = []


@dataclass(frozen=True)
class TrainingState:
    """What resuming needs beside the checkpoint."""

    progress: Progress
    optimizer: Arrays
    earlier: list[Pair]  # in fine-tuning, the earlier model's examples
