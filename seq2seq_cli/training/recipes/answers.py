"""A question bot: a memory of every pair, and a network that gets only the say that it earns."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np
from numpy.typing import NDArray

from seq2seq_cli.bot.bot import Bot
from seq2seq_cli.bot.kinds.answers import AnswersResponder, with_votes
from seq2seq_cli.bot.memory import Memory
from seq2seq_cli.bot.model import Model
from seq2seq_cli.bot.topics import Topics
from seq2seq_cli.checkpoint.container import Arrays
from seq2seq_cli.checkpoint.schema import Checkpoint, Learnt
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.evaluation.answers import unseen_by_network
from seq2seq_cli.settings.draft import Draft
from seq2seq_cli.text.embedder import Embedder
from seq2seq_cli.text.language import FALLBACKS, languages
from seq2seq_cli.training.embedders.choice import choose_embedder
from seq2seq_cli.training.recipes.by_heart import choose_for_taught_prompts
from seq2seq_cli.training.recipes.declining import enough_evidence
from seq2seq_cli.training.recipes.recipe import Epoch, Recipe
from seq2seq_cli.training.recipes.verdict import verdict
from seq2seq_cli.training.vocabulary import choose_vocabulary

_WEIGHTS = (0.0, 0.1, 0.2, 0.35, 0.5)
_USUAL_WEIGHT = {True: 0.12, False: 0.2}  # by whether there is an embedder
_COMPETENT = 0.88  # of the memory's right answers
_BRIEF_STEPS = 40
# Under these numbers of pairs, and of wordings an answer, the network has not earned a say.
_WORTH_TRAINING = {True: (2000, 20), False: (500, 8)}  # by whether there is an embedder


class AnswersRecipe(Recipe):
    description = "a question bot: it gives one of your answers, or says that it doesn't know"
    usual_threshold = 0.5
    relies_on_network = False
    _embedder: Arrays

    def choose_inputs(self, draft: Draft) -> None:
        draft.choose("training", learn_every_pair=False)  # the memory has them all
        draft.choose("vocabulary", fold_prompts=True, whole_replies=True)
        choose_vocabulary(draft, self.dataset, by_heart=True)
        self._embedder = choose_embedder(draft, self.examples, self.base, self.observer)

    def whole_replies(self, draft: Draft) -> list[str]:
        answers = dict.fromkeys(pair.reply for pair in self.examples)
        return list(answers) if draft["vocabulary.whole_replies"] or self.base else []

    @cached_property
    def examples(self) -> list[Pair]:
        return list(dict.fromkeys(self.dataset.pairs + self.dataset.earlier))

    def choose_training(self, draft: Draft, epoch: Epoch, speed: float) -> None:
        pairs, (fewest, wordings) = self.dataset.pairs, _WORTH_TRAINING[bool(self._embedder)]
        if len(pairs) < max(fewest, wordings * len({pair.reply for pair in pairs})):
            draft.choose("training", enough_steps=_BRIEF_STEPS)
        elif not self._embedder:  # then only the network can learn what words mean
            draft.choose("model", pooling=True)
            draft.choose("training", adversarial=0.08)
        if not draft.counts_steps and (draft["training.enough_steps"] or math.inf) <= _BRIEF_STEPS:
            draft.choose("training", validations=1)
        draft.choose("model", hidden_size=128, dropout=0.25)
        draft.choose("training", weight_decay=0.1, prompt_noise=0.6, word_dropout=0.15)
        choose_for_taught_prompts(draft, epoch, most_batch_tokens=900, epochs=40)

    def prepare(self, checkpoint: Checkpoint) -> Checkpoint:
        base, examples = self.base, checkpoint.examples
        [(language, _)] = languages([pair.prompt for pair in examples]).most_common(1)
        earlier, embedder = None, None
        if self._embedder:
            earlier = Model(base).memory if base and base.embedder is self._embedder else None
            embedder = earlier.embedder if earlier else Embedder(self._embedder)
        # Sentence models know English best, so in other languages spelling counts for more.
        spelling_share = 0.15 if language == "en" else 0.45
        report = partial(self.observer.working, "Reading")
        memory = Memory.build(Topics(examples), embedder, spelling_share, earlier, report)
        fallback = self.dataset.fallback or (base and base.learnt.fallback)
        learnt = Learnt(
            threshold=self.usual_threshold,
            fallback=fallback or FALLBACKS.get(language, FALLBACKS["en"]),
            enough_evidence=enough_evidence(memory),
            network_weight=base.learnt.network_weight if base else 0,  # until it is measured again
        )
        return replace(checkpoint, embedder=self._embedder, memory=memory.parts, learnt=learnt)

    def calibrate(self, bot: Bot, held_out: Sequence[Pair]) -> Learnt:
        model, pairs = bot.model, held_out
        if self.dataset.is_split:
            pairs = unseen_by_network(model)
            model = model.without(pairs) if pairs else model
        weight = _earned_weight(AnswersResponder(model, bot.decoding), pairs) if pairs else 0
        self.observer.detail(f"The network has a weight of {weight} beside the memory.")
        return bot.checkpoint.learnt.model_copy(update={"network_weight": weight})

    def verdict(self, bot: Bot) -> Iterator[str]:
        yield from verdict(bot)
        if self.dataset.has_long_dialogues and not self.dataset.has_few_replies:
            yield "This corpus is talk. For a bot that always joins in: --set kind=conversation"


def _earned_weight(responder: AnswersResponder, pairs: Sequence[Pair]) -> float:
    """A small one if it is nearly as good as the memory; another only if that is clearly better."""
    memory = responder.model.memory
    found = memory.search([pair.prompt for pair in pairs])
    votes = responder.votes([pair.context for pair in pairs], found)
    wanted = [memory.topics.topic_of.get(pair.reply) for pair in pairs]

    @cache
    def is_right(weight: float) -> NDArray[np.bool_]:
        best = (with_votes(*both, weight)[0].topic for both in zip(found, votes, strict=True))
        return np.array([ours == theirs for ours, theirs in zip(best, wanted, strict=True)])

    [(_, by_guessing)] = Counter(wanted).most_common(1)
    is_competent = is_right(1).sum() > max(_COMPETENT * is_right(0).sum(), 1.5 * by_guessing)
    usual = _USUAL_WEIGHT[memory.embedder is not None] if is_competent else 0.0
    best = max(_WEIGHTS, key=lambda weight: is_right(weight).sum())
    gains = is_right(best).astype(int) - is_right(usual)
    return best if gains.sum() > 2 * math.sqrt(np.count_nonzero(gains)) else usual
