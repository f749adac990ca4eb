"""A new run's starting point: the plan, and a new network or another model's."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import torch

from seq2seq_cli.checkpoint.container import Arrays
from seq2seq_cli.checkpoint.schema import Checkpoint, Correction, Learnt, Progress, TrainingState
from seq2seq_cli.corpus.split import pair_hashes
from seq2seq_cli.errors import UserError
from seq2seq_cli.model.architecture import Architecture
from seq2seq_cli.model.network import Seq2Seq
from seq2seq_cli.search.loops import taught_repeats
from seq2seq_cli.settings.asked import (
    PATH_KEYS,
    Settings,
    as_settings,
    data_settings,
)
from seq2seq_cli.settings.draft import Draft
from seq2seq_cli.settings.schema import Plan
from seq2seq_cli.text.tokenizer import PromptForm, Tokenizer
from seq2seq_cli.training import fine_tuning
from seq2seq_cli.training.batches import EncodedPairs
from seq2seq_cli.training.choice_of_kind import choose_kind
from seq2seq_cli.training.dataset import Dataset, Past, read_dataset
from seq2seq_cli.training.progress import Observer
from seq2seq_cli.training.recipes import RECIPES
from seq2seq_cli.training.recipes.recipe import Epoch, Recipe
from seq2seq_cli.training.vocabulary import learn_vocabulary, prompt_form
from seq2seq_cli.training.workers import choose_device, has_fast_bfloat16

_ROOM_FOR_NAMES = 96  # tokens; a new name may be much longer than any in the corpus


class Start(NamedTuple):
    plan: Plan
    encoded: EncodedPairs
    checkpoint: Checkpoint
    state: TrainingState


def begin(asked: Settings, observer: Observer, logged: list[Correction]) -> Start:
    base, earlier = fine_tuning.earlier_model(asked)
    if base:
        asked = fine_tuning.inherited(base, asked)
    draft = Draft(asked)
    device = choose_device(draft["training.device"])
    past = Past(corrections=logged)
    if base:
        handed_on = fine_tuning.lessons(base, draft)
        past = Past(earlier, [*handed_on, *logged], base.trained)
    dataset = read_dataset(data_settings(asked), draft["seed"], past, observer)
    replaced: dict[str, str] = {}
    if base:
        dataset, replaced = fine_tuning.with_replacements(dataset, base, earlier, draft, observer)

    recipe = _choose_recipe(draft, dataset, base, observer)
    recipe.choose_inputs(draft)
    draft.choose("model", copying=False)
    draft.choose("training", invented_names=0)
    dataset = recipe.dataset
    old_vocabulary = base.tokenizer.vocabulary if base else None
    vocabulary = learn_vocabulary(draft, dataset, recipe.whole_replies(draft), old_vocabulary)
    if not draft["data.keep_text"]:
        replaced = {}
        if vocabulary.whole_replies:
            raise UserError("This vocabulary holds whole replies, so it needs data.keep_text.")
    tokenizer = Tokenizer(vocabulary, _prompt_form(draft, dataset, base, observer))
    encoded = EncodedPairs(dataset, tokenizer, draft["data.max_reply_tokens"])
    for cut in encoded.cuts() if recipe.relies_on_network else ():
        observer.note(cut)
    _choose_training(draft, recipe, encoded, device, base)
    plan = draft.plan()
    observer.detail("Chose " + " ".join(f"{key}={value}" for key, value in draft.choices.items()))

    architecture = Architecture(**plan.model.model_dump())
    _require_memory(architecture, len(vocabulary))
    repeats = dict(base.learnt.repeats if base else []) | taught_repeats(encoded.replies.ids)
    is_same_kind = base is not None and base.kind == plan.kind
    threshold = base.learnt.threshold if base and is_same_kind else recipe.usual_threshold
    trained = [dataset.hashes[dataset.train], pair_hashes(dataset.rehearsed), past.trained]
    checkpoint = Checkpoint(
        kind=plan.kind,
        step=0,
        tokenizer=tokenizer,
        architecture=architecture,
        weights=_first_weights(architecture, encoded, plan.seed, base),
        decoding=plan.decoding,
        learnt=Learnt(threshold=threshold, repeats=list(repeats.items()), replaced=replaced),
        trained_with=training_settings(plan),
        trained=np.unique(np.concatenate(trained)),
        examples=recipe.examples if plan.data.keep_text else [],
        corrections=list(dataset.corrections) if plan.data.keep_text else [],
    )
    progress = Progress(
        data_digest=dataset.digest,
        already_learnt=dataset.already_learnt,
        holds_out_names=dataset.holds_out_names,
        corrections=list(dataset.corrections),
    )
    return Start(
        plan, encoded, recipe.prepare(checkpoint), TrainingState(progress, {}, dataset.earlier)
    )


def training_settings(plan: Plan) -> Settings:
    """What a model file records of its plan: nothing about the machine's folders."""
    settings = as_settings(plan)
    if Path(plan.embedder).is_absolute():
        settings["embedder"] = Path(plan.embedder).name
    return {
        k: v for k, v in settings.items() if k not in PATH_KEYS and not k.startswith("decoding.")
    }


def _prompt_form(
    draft: Draft, dataset: Dataset, base: Checkpoint | None, observer: Observer
) -> PromptForm:
    """A bot that never saw earlier turns in training would be lost among them in a chat."""
    form = prompt_form(draft)
    seen = max(len(pair.context) for pair in dataset.pairs)
    if (seen := max(seen, base.tokenizer.form.turns if base else 1)) < form.turns:
        observer.note(
            f"It reads fewer turns than data.context_turns, as the corpus gives it {seen}."
        )
        return replace(form, turns=seen)
    if form.turns == 1 and dataset.has_long_dialogues:
        observer.note("It reads only the last turn. To read more: --set data.context_turns=3")
    return form


def _choose_recipe(
    draft: Draft, dataset: Dataset, base: Checkpoint | None, observer: Observer
) -> Recipe:
    if not draft["kind"]:
        kind, reason = choose_kind(dataset)
        draft.choose(kind=kind)
        observer.note(f"As {reason}, this is {RECIPES[kind].description} (kind: {kind}).")
    if draft["kind"] == "answers" and not draft["data.keep_text"]:
        raise UserError("A question bot answers from its text, so it needs data.keep_text.")
    has_memory = draft["kind"] != "compose" and draft["data.keep_text"]
    if not has_memory and draft["embedder"] not in (None, "none"):
        raise UserError(
            "An embedder serves a bot's memory, and this one has none. "
            "Leave it out, or set kind to answers or conversation, with data.keep_text."
        )
    if not draft["data.keep_text"]:
        draft.choose("vocabulary", whole_replies=False)
    return RECIPES[draft["kind"]](dataset, observer, base)


def _choose_training(
    draft: Draft,
    recipe: Recipe,
    encoded: EncodedPairs,
    device: torch.device,
    base: Checkpoint | None,
) -> None:
    is_fast = has_fast_bfloat16(device)
    # It never learnt how a reply that was cut goes on, so it must stop there.
    longest = min(int(encoded.replies.lengths.max()) + 8, encoded.max_reply_tokens)
    longest += _ROOM_FOR_NAMES if draft["training.invented_names"] else 0
    longest = max(longest, base.decoding.max_tokens if base else min(32, encoded.max_reply_tokens))
    draft.choose("decoding", max_tokens=longest)
    draft.choose(
        "training",
        precision="bfloat16" if is_fast else "float32",
        softmax="sampled" if device.type == "cpu" else "exact",
    )
    rows = encoded.rows(with_split=True)
    epoch = Epoch(len(rows), int(encoded.lengths[rows].sum()), encoded.repeats)
    recipe.choose_training(draft, epoch, 20.0 if device.type == "cuda" else 2.0 if is_fast else 1.0)
    draft.choose("model", pooling=False)
    draft.choose("training", weight_dropout=0, adversarial=0)


def _require_memory(shape: Architecture, vocabulary_size: int) -> None:
    rows = vocabulary_size * (1 if shape.tie_embeddings else 2)
    rows += shape.spelling_buckets + shape.bigrams
    weights = rows * shape.hidden_size + (12 * shape.layers + 3) * shape.hidden_size**2
    # Weight, gradient and optimizer state, and their copies while a checkpoint is written.
    needed, present = 32 * weights, psutil.virtual_memory().total
    if needed > present:
        raise UserError(
            f"This network needs about {needed / 2**30:,.0f} GB of memory to train, and the "
            f"machine has {present / 2**30:,.0f} GB. Lower model.hidden_size or model.layers."
        )


def _first_weights(
    shape: Architecture, encoded: EncodedPairs, seed: int, base: Checkpoint | None
) -> Arrays:
    torch.default_generator.manual_seed(seed)
    vocabulary, counts = encoded.tokenizer.vocabulary, encoded.token_counts()
    network = Seq2Seq(vocabulary.pieces, shape)
    log_frequencies = torch.from_numpy(np.log(counts / counts.sum()))
    if shape.normalize:  # start by knowing how common each token is
        network.decoder.out.bias.data.copy_(log_frequencies)
    if network.mentions:
        network.mentions.set_rarity(log_frequencies)
    if network.bigrams:
        network.bigrams.choose(torch.from_numpy(encoded.reply_sample))
    weights = network.arrays()
    if base:
        # In a vocabulary that grew, the whole replies have moved along to make room.
        old = base.tokenizer.vocabulary
        moved = [vocabulary.whole_replies[text] for text in old.whole_replies]
        rows = [*range(len(old.segmenter.pieces)), *moved]
        for name, known in base.weights.items():
            weights[name][... if known.shape == weights[name].shape else rows] = known
    return weights
