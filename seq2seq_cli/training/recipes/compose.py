"""The prompt settles the reply, which the network writes. A small corpus is learnt by heart."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from seq2seq_cli.bot.bot import Bot
from seq2seq_cli.bot.kinds.responder import MOST_VARIANTS
from seq2seq_cli.checkpoint.schema import Checkpoint, Learnt
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.corpus.split import reply_hash
from seq2seq_cli.evaluation.assessment import answered
from seq2seq_cli.settings.draft import Draft
from seq2seq_cli.training.choice_of_kind import SMALL_CORPUS
from seq2seq_cli.training.recipes.conversation import choose_for_writing
from seq2seq_cli.training.recipes.recipe import Epoch, Recipe
from seq2seq_cli.training.vocabulary import choose_vocabulary

_SMALL_CORPUS_WITH_VALID = 2_500  # whoever gives data.valid wants unseen prompts served sooner


class ComposeRecipe(Recipe):
    description = "a composing bot: it builds each reply from the prompt"
    usual_threshold = 0.3

    def choose_inputs(self, draft: Draft) -> None:
        draft.choose(embedder="none")
        small = _SMALL_CORPUS_WITH_VALID if draft["data.valid"] else SMALL_CORPUS
        draft.choose("training", learn_every_pair=len(self.dataset.pairs) <= small)
        is_subword = draft["vocabulary.kind"] == "subword"  # no other can spell a new name
        if not self.base:
            draft.choose("model", copying=is_subword and self.dataset.slots.are_worth_learning())
        if draft["model.copying"] and is_subword:
            draft.choose("training", invented_names=0.75)
            draft.choose("vocabulary", fold_prompts=False)  # a copy keeps its case
        if draft["training.invented_names"] and not self.base:
            self.dataset = self.dataset.holding_out_names()
        choose_vocabulary(draft, self.dataset, by_heart=draft["training.learn_every_pair"])

    def choose_training(self, draft: Draft, epoch: Epoch, speed: float) -> None:
        draft.choose("training", weight_dropout=0)  # a reply that must be exact suffers from it
        choose_for_writing(draft, epoch, speed)

    def prepare(self, checkpoint: Checkpoint) -> Checkpoint:
        """A prompt with four taught replies gives each a quarter, however sure the model is."""
        pairs, form = self.dataset.pairs + self.dataset.rehearsed, checkpoint.tokenizer.form
        pairs = pairs if checkpoint.trained_with["training.learn_every_pair"] else []
        contexts = [tuple(map(form.normalized, pair.context)) for pair in pairs]
        asked, shares = Counter(contexts), defaultdict(list)
        given = Counter(zip(contexts, (pair.reply for pair in pairs), strict=True))
        for (context, reply), count in given.items():
            share = count / asked[context]
            shares[reply_hash(reply)].append(share if share * MOST_VARIANTS >= 1 else 1)
        means = {reply: mean for reply, parts in shares.items() if (mean := fmean(parts)) < 0.95}
        return replace(
            checkpoint, learnt=checkpoint.learnt.model_copy(update={"reply_shares": means})
        )

    def calibrate(self, bot: Bot, held_out: Sequence[Pair]) -> Learnt:
        is_needed = (
            bot.decoding.fallback or bot.checkpoint.trained_with["training.learn_every_pair"]
        )
        examples = answered(bot, held_out if is_needed else [])
        good = [example.confidence for example in examples if example.best_is_right]
        return bot.checkpoint.learnt.model_copy(update={"threshold": self._threshold(good, 0.1)})
