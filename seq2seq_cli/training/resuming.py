"""A run's starting point when it goes on from its own last save."""

from dataclasses import replace
from pathlib import Path

from seq2seq_cli.checkpoint import storage
from seq2seq_cli.checkpoint.schema import Checkpoint
from seq2seq_cli.errors import UserError
from seq2seq_cli.files import RunFolder
from seq2seq_cli.settings.asked import (
    BUDGET_KEYS,
    PATH_KEYS,
    Settings,
    as_plan,
    as_settings,
    checked,
    given,
    overridden,
    require_changeable,
)
from seq2seq_cli.settings.files import read_settings
from seq2seq_cli.settings.schema import Occasion, Plan
from seq2seq_cli.text.tokenizer import Tokenizer
from seq2seq_cli.training import run_folder
from seq2seq_cli.training.batches import EncodedPairs
from seq2seq_cli.training.dataset import Past, read_dataset
from seq2seq_cli.training.progress import Observer
from seq2seq_cli.training.starting import Start, training_settings
from seq2seq_cli.training.workers import choose_device, has_fast_bfloat16, is_leader

_MAY_BE_UNSET = ("decoding.fallback", "decoding.fallback_threshold")


def resume(folder: RunFolder, asked: Settings, observer: Observer) -> Start:
    saved, state = storage.load_whole(folder.last)
    if state is None:
        raise UserError(f"{folder.last}: this file holds no training state. Use it with --from.")
    progress = state.progress
    if progress.is_best and is_leader():
        run_folder.catch_up_best(folder, saved)

    plan = _changed_plan(folder, saved, asked, observer)
    past = Past(state.earlier, progress.corrections, already_learnt=progress.already_learnt)
    dataset = read_dataset(plan.data, plan.seed, past, observer)
    if progress.holds_out_names:
        dataset = dataset.holding_out_names()
    if dataset.digest != progress.data_digest:
        raise UserError(
            f"{folder.path}: the data has changed since this run began. "
            "Fine-tune on it with --from, or start again with --overwrite."
        )

    settings = as_settings(plan)
    if any(saved.settings[key] != settings[key] for key in (*BUDGET_KEYS, "training.enough_steps")):
        progress.finished, progress.validated_at = False, 0.0
    if plan.decoding != saved.decoding and is_leader():
        run_folder.apply_decoding(folder, plan)
    form = replace(saved.tokenizer.form, max_tokens=plan.data.max_prompt_tokens)
    tokenizer = Tokenizer(saved.tokenizer.vocabulary, form)
    checkpoint = replace(
        saved, tokenizer=tokenizer, decoding=plan.decoding, trained_with=training_settings(plan)
    )
    encoded = EncodedPairs(dataset, tokenizer, plan.data.max_reply_tokens)
    return Start(plan, encoded, checkpoint, state)


def _changed_plan(
    folder: RunFolder, saved: Checkpoint, flags: Settings, observer: Observer
) -> Plan:
    """The run's config.yaml gives the paths, which a checkpoint lacks, and any edits made to it."""
    recorded = read_settings(folder.config) if folder.config.is_file() else {}
    before: Settings = checked(saved.settings) | {key: recorded.get(key) for key in PATH_KEYS}
    if Path(embedder := recorded.get("embedder") or "").name == before["embedder"]:
        before["embedder"] = embedder  # a folder's whole path
    edits = {key: value for key, value in recorded.items() if value != before.get(key)}
    is_learnt = saved.decoding.fallback_threshold is None
    if is_learnt and edits.get("decoding.fallback_threshold") == saved.learnt.threshold:
        del edits["decoding.fallback_threshold"]  # no change, so it goes on being learnt
    asked = overridden(edits, flags)
    asked = given(asked) | {key: asked[key] for key in _MAY_BE_UNSET if key in asked}
    if not has_fast_bfloat16(choose_device((before | asked)["training.device"])):
        asked.setdefault("training.precision", "float32")  # the run may have begun elsewhere
    advice = "A run can't change that: leave it as it was, or start again with --overwrite."
    require_changeable(asked, before, Occasion.RESUMING, advice)

    changes = {key: value for key, value in asked.items() if value != before.get(key)}
    after = overridden(before, changes) | asked
    minutes, earlier_minutes = changes.get("training.max_minutes"), before["training.max_minutes"]
    if minutes and "training.enough_steps" not in changes:  # more time is meant to be used
        growth = max(1, minutes / earlier_minutes) if earlier_minutes else 2
        steps = max(saved.step, before["training.enough_steps"]) * growth
        after["training.enough_steps"] = min(round(steps), 10**12)
    for key, value in after.items():
        if key not in PATH_KEYS and value != (old := before.get(key, value)):
            was, now = ("unset" if one is None else one for one in (old, value))
            observer.note(f"{key} changes from {was} to {now}.")
    if not after.get("data.train"):
        raise UserError(f"{folder.config} is missing, so name the run's corpus with --data.")
    return as_plan(after)
