"""A run's starting point: a new network, another run's network, or its own last save."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from seq2seq_cli.checkpoint import Checkpoint, Habits
from seq2seq_cli.config import Config, chosen
from seq2seq_cli.config_file import PATH_KEYS, build_config, flatten, read_settings
from seq2seq_cli.corpus.conversation import Pair
from seq2seq_cli.errors import UserError
from seq2seq_cli.files import RunFolder, find_model
from seq2seq_cli.model.network import Seq2Seq
from seq2seq_cli.search.loops import taught_repeats
from seq2seq_cli.text.tokenizer import Tokenizer
from seq2seq_cli.text.vocabulary import Vocabulary
from seq2seq_cli.training import inheritance, plan
from seq2seq_cli.training.lessons import Examples
from seq2seq_cli.training.material import Notify, earlier_pairs, read_material
from seq2seq_cli.training.progress import Progress
from seq2seq_cli.training.workers import choose_device, is_leader


class Start(NamedTuple):
    checkpoint: Checkpoint
    examples: Examples
    progress: Progress


def begin(settings: Mapping[str, Any], notify: Notify) -> Start:
    config, base = build_config(settings), None
    if config.training.start_from:
        base = Checkpoint.load(find_model(config.training.start_from))
        config = inheritance.fine_tuned(base.config, settings)
    device = choose_device(config.training.device)
    left_open = [key for key, value in flatten(config).items() if value is None]

    material = read_material(config, _rehearsable(config, base, notify) if base else [], notify)
    config = plan.plan_purpose(config, material)
    if base:
        vocabulary = plan.grown_vocabulary(config, material, base.vocabulary)
    else:
        config, vocabulary = plan.plan_vocabulary(config, material)
    examples = Examples(material, Tokenizer(vocabulary, config))
    for cut in examples.cuts():
        notify(cut)
    config = plan.plan_training(config, examples, device)
    plan.require_memory(config, len(vocabulary))
    values = flatten(config)
    notify("Chose " + " ".join(f"{k}={values[k]}" for k in left_open if values[k] is not None))

    network = _network(config, vocabulary, examples, base)
    size = sum(weight.numel() for weight in network.parameters())
    notify(f"The network has {size:,} weights and a vocabulary of {len(vocabulary):,} tokens.")
    habits = Habits(
        repeats=taught_repeats(examples.replies.ids),
        reply_shares=plan.reply_shares(config, examples.pairs),
    )
    trained = np.unique(material.prints[material.train])
    if base:
        habits = Habits(
            base.habits.open_conversation and bool(material.rehearsed),
            {**base.habits.repeats, **habits.repeats},
            habits.reply_shares,
        )
        trained = np.union1d(trained, base.trained)
    checkpoint = Checkpoint(config, vocabulary, network, habits, trained, step=0)
    return Start(checkpoint, examples, Progress(material.digest))


def resume(folder: RunFolder, settings: Mapping[str, Any], notify: Notify) -> Start:
    checkpoint = Checkpoint.load(folder.last)
    if checkpoint.progress is None:
        raise UserError(f"{folder.last}: this file holds no training state. Use it with --from.")
    progress = Progress(**checkpoint.progress)
    is_behind = not folder.best.is_file() or (
        folder.best.stat().st_mtime_ns < folder.last.stat().st_mtime_ns
    )
    if progress.is_best and is_behind and is_leader():  # killed between the two files
        replace(checkpoint, progress=None, optimizer={}).save(folder.best)
    # A checkpoint holds no paths; those are in the run's config.yaml.
    recorded = read_settings(folder.config) if folder.config.is_file() else {}
    paths = {key: recorded.get(key) for key in PATH_KEYS}
    saved = build_config(flatten(checkpoint.config) | paths)
    config = inheritance.resumed(saved, settings, notify)
    if not config.data.train:
        raise UserError(f"{folder.config} is missing, so name the run's corpus with --data.")

    rehearsable = _rehearsable(config, checkpoint, notify) if config.training.start_from else []
    material = read_material(config, rehearsable, notify)
    if material.digest != progress.data_digest:
        raise UserError(
            f"{folder.path}: the data has changed since this run began (data.train, data.valid "
            "or a corpus mixed in). Fine-tune on it with --from, or start again with --overwrite."
        )
    budgets = ("max_minutes", "max_epochs", "max_steps", "enough_steps")
    if any(getattr(config.training, key) != getattr(saved.training, key) for key in budgets):
        progress.finished, progress.validated_at = False, 0.0
    examples = Examples(material, Tokenizer(checkpoint.vocabulary, config))
    network = _network(config, checkpoint.vocabulary, examples, checkpoint)  # for a new dropout
    return Start(replace(checkpoint, config=config, network=network), examples, progress)


def _rehearsable(config: Config, base: Checkpoint, notify: Notify) -> list[Pair]:
    if not config.training.rehearse:
        return []
    pairs = earlier_pairs(find_model(chosen(config.training.start_from)), base.trained, notify)
    notify(
        f"Mixing in the earlier corpus ({len(pairs):,} pairs), so that it is not forgotten."
        if pairs
        else "No earlier corpus was found to mix in, so the bot may forget what it knew."
    )
    return pairs


def _network(
    config: Config, vocabulary: Vocabulary, examples: Examples, base: Checkpoint | None
) -> Seq2Seq:
    torch.default_generator.manual_seed(config.seed)
    network = Seq2Seq(vocabulary.pieces, config.model)
    weights = network.state_dict()
    if config.model.normalize:  # start by knowing how common each token is
        counts = examples.token_counts()
        weights["decoder.output_bias"].copy_(torch.from_numpy(np.log(counts / counts.sum())))
    if base:
        # In a vocabulary that grew, the whole replies have moved along to make room.
        spelt, whole = base.vocabulary.speller.pieces, base.vocabulary.whole_replies
        rows = [*range(len(spelt)), *(vocabulary.whole_replies[text] for text in whole)]
        for name, known in base.network.state_dict().items():
            weights[name][... if known.shape == weights[name].shape else rows] = known
    elif network.decoder.bigrams is not None:
        network.decoder.bigrams.choose(torch.from_numpy(examples.trained_reply_ids()[:4_000_000]))
    return network
