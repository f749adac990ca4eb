"""The settings for pairs that must be learnt exactly, whatever the kind of bot."""

import math

from seq2seq_cli.settings.draft import Draft
from seq2seq_cli.training.recipes.recipe import FEWEST_STEPS, Epoch, choose_batch, choose_schedule

_STEPS_TO_COPY = 1200


def choose_for_learning_by_heart(draft: Draft, epoch: Epoch) -> None:
    draft.choose("model", hidden_size=128 if epoch.tokens < 10_000 else 192, dropout=0.05)
    draft.choose("training", weight_decay=0.01, prompt_noise=0.3, word_dropout=0)
    if draft["training.invented_names"]:  # copying is a skill, however small the corpus
        choose_batch(draft, max(500, min(1500, epoch.tokens // 30)))
        draft.choose("training", enough_steps=max(_STEPS_TO_COPY, 30 * epoch.steps(draft)))
    else:
        draft.choose("model", pooling=True)  # it is then less sure of nonsense
    choose_for_taught_prompts(draft, epoch, most_batch_tokens=1500, epochs=60)


def choose_for_taught_prompts(
    draft: Draft, epoch: Epoch, most_batch_tokens: int, epochs: int
) -> None:
    """Each prompt has a right reply, to be given however the prompt is worded."""
    draft.choose(
        "model",
        spelling_buckets=min(2**14, 2 ** max(10, round(math.log2(epoch.tokens)))),
        bigrams=0,
        mentions=False,
    )
    choose_batch(draft, max(200, min(most_batch_tokens, epoch.tokens // 8)))
    steps = max(FEWEST_STEPS, max(5, epochs // epoch.repeats) * epoch.steps(draft))
    draft.choose("training", enough_steps=steps, nonsense_prompts=0.04)
    choose_schedule(
        draft, max(2.75, epoch.pairs / 10_000), draft["training.enough_steps"], rate=0.01
    )
