"""Too many pairs to learn by heart: aim at the best replies to unseen prompts."""

import math
from collections.abc import Sequence
from dataclasses import replace

from seq2seq_cli.bot.bot import Bot
from seq2seq_cli.checkpoint.container import Arrays
from seq2seq_cli.checkpoint.schema import Checkpoint, Learnt
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.settings.draft import Draft
from seq2seq_cli.training.choice_of_kind import SMALL_CORPUS
from seq2seq_cli.training.embedders.choice import choose_embedder
from seq2seq_cli.training.recipes.by_heart import choose_for_learning_by_heart
from seq2seq_cli.training.recipes.recipe import (
    FEWEST_STEPS,
    Epoch,
    Recipe,
    choose_batch,
    choose_schedule,
)
from seq2seq_cli.training.remembering import memorable, with_memory
from seq2seq_cli.training.vocabulary import choose_vocabulary
from seq2seq_cli.training.workers import is_leader

_FEWEST_EPOCHS = 4


class ConversationRecipe(Recipe):
    description = "a conversation bot: it gives the most fitting reply that it recalls or writes"
    usual_threshold = 0.03
    _embedder: Arrays

    def choose_inputs(self, draft: Draft) -> None:
        draft.choose("data", max_reply_tokens=512)
        are_lessons = self.base is not None and len(self.dataset.pairs) <= SMALL_CORPUS
        draft.choose("training", learn_every_pair=are_lessons)
        if draft["training.learn_every_pair"] and draft["data.keep_text"]:
            self.dataset = self.dataset.unsplit()  # the memory will hold them all
        choose_vocabulary(draft, self.dataset, by_heart=False)
        if not draft["data.keep_text"]:
            draft.choose(embedder="none")
        self.examples = memorable(self.dataset, draft["training.learn_every_pair"])
        self._embedder = choose_embedder(draft, self.examples, self.base, self.observer)

    def prepare(self, checkpoint: Checkpoint) -> Checkpoint:
        if not (checkpoint.examples and is_leader()):
            return checkpoint
        checkpoint = replace(checkpoint, embedder=self._embedder)
        checkpoint = with_memory(checkpoint, self.dataset, self.base, self.observer)
        self.observer.note(
            f"It remembers {len(checkpoint.examples):,} pairs, so the model file holds their text "
            "and the bot will repeat it. To leave that out: --set data.keep_text=false"
        )
        return checkpoint

    def choose_training(self, draft: Draft, epoch: Epoch, speed: float) -> None:
        is_small = self.dataset.held_out and epoch.pairs < SMALL_CORPUS
        is_settled = self.base or draft.counts_steps or draft["training.learn_every_pair"]
        if is_small and draft["data.keep_text"] and not is_settled:
            # A network that knew these by heart would be sure of them after any prompt.
            draft.choose("training", max_epochs=max(_FEWEST_EPOCHS, epoch.pairs // 400))
        choose_for_writing(draft, epoch, speed * (0.65 if self._embedder else 1))  # reading

    def calibrate(self, bot: Bot, held_out: Sequence[Pair]) -> Learnt:
        # Any reply may be good. Ranking is slow, so it is done only where the result is needed.
        tried = held_out[: 100 if bot.decoding.fallback else 0]
        good = [reply.confidence for reply in bot.replies(pair.context for pair in tried)]
        return bot.checkpoint.learnt.model_copy(update={"threshold": self._threshold(good, 0)})


def choose_for_writing(draft: Draft, epoch: Epoch, speed: float) -> None:
    if draft["training.learn_every_pair"]:
        choose_for_learning_by_heart(draft, epoch)
    else:
        _choose_for_unseen_prompts(draft, epoch, speed)


def _choose_for_unseen_prompts(draft: Draft, epoch: Epoch, speed: float) -> None:
    minutes = (not draft.counts_steps and draft["training.max_minutes"]) or 10.0
    work = minutes * speed
    width = min(160 * work**0.22, 40 + 2.6 * epoch.tokens ** (1 / 3))
    draft.choose(
        "model",
        hidden_size=64 * max(2, round(width / 64)),
        spelling_buckets=0,
        bigrams=min(2**14, epoch.tokens // 80),
        mentions=draft["model.attention"] != "none",
    )
    choose_batch(draft, min(max(500, epoch.tokens // 100), int(1150 * work**0.28)))

    most_epochs = 6 if draft["training.start_from"] else 25
    tokens_a_minute = 0.9e6 * speed * 256 / draft["model.hidden_size"]
    epochs = min(most_epochs, minutes * tokens_a_minute / epoch.tokens)
    if draft.counts_steps:
        epochs = draft["training.max_epochs"] or draft["training.max_steps"] / epoch.steps(draft)
    # The more often a pair is seen, the more it takes to keep it from being learnt by heart.
    restraint = round(min(0.36, 0.15 * math.log2(max(1, epochs / 2))), 2)
    draft.choose("model", dropout=round(0.55 * restraint, 2))
    draft.choose(
        "training",
        enough_steps=max(FEWEST_STEPS, most_epochs * epoch.steps(draft)),
        weight_decay=round(0.15 + 0.75 * restraint, 2),
        weight_dropout=restraint,
        prompt_noise=0.0,
        word_dropout=0.0,
        nonsense_prompts=0.0,
    )
    steps = epochs * epoch.steps(draft)
    choose_schedule(draft, minutes, steps, rate=min(0.01, 0.063 / steps**0.25))
