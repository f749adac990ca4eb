"""`evaluate`: choosing the pairs to score."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from seq2seq_cli.bot.bot import Bot
from seq2seq_cli.corpus.cleaning import EMPTY_SIDE
from seq2seq_cli.corpus.dialogue import Pair, recent
from seq2seq_cli.corpus.loader import load_corpus
from seq2seq_cli.errors import UserError
from seq2seq_cli.evaluation.answers import left_out_trials
from seq2seq_cli.evaluation.assessment import assess
from seq2seq_cli.evaluation.result import Evaluation, HalfwayRecord
from seq2seq_cli.files import RunFolder, find_model, read_json
from seq2seq_cli.settings.asked import checked, data_settings, within
from seq2seq_cli.settings.files import read_settings
from seq2seq_cli.settings.schema import DataSettings

Data = str | Path | Sequence[str | Path] | None
Notify = Callable[[str], None]


def evaluate(
    checkpoint: str | Path | None = None,
    data: Data = None,
    settings: Mapping[str, Any] | None = None,
    notify: Notify = lambda message: None,
) -> Evaluation:
    """Score a run folder or model file on `data`.

    Without `data` it scores the run's data.test, else data.valid, else its own held-out pairs.
    `settings` may change data.* and decoding.*; `notify` hears of anything skipped in reading.
    """
    model_file = find_model(checkpoint)
    return evaluate_bot(Bot.load(model_file, settings), model_file, data, settings or {}, notify)


def evaluate_bot(
    bot: Bot, model_file: Path, data: Data, settings: Mapping[str, Any], notify: Notify
) -> Evaluation:
    asked = within(checked(settings), "data")
    run = RunFolder.holding(model_file)
    corpus = data_settings((read_settings(run.config) if run else {}) | asked)

    def score(name: str, paths: Sequence[Path], reading: DataSettings = corpus) -> Evaluation:
        pairs = _read(bot, paths, reading, notify)
        return assess(bot, name + ", ".join(path.name for path in paths), [(bot, pairs)])

    if data is not None:
        paths = checked({"data.test": data})["data.test"]
        # How the training files were written says little about another file.
        own_files = {path.resolve() for path in (*corpus.train, *corpus.valid, *corpus.test)}
        is_own = all(path.resolve() in own_files for path in paths)
        return score("", paths, corpus if is_own else data_settings(asked))
    if corpus.test:
        return score("data.test: ", corpus.test)
    if corpus.valid:
        return score("data.valid: ", corpus.valid)
    if bot.checkpoint.kind == "answers":
        return _score_own_examples(bot)
    if run and run.held_out_pairs.is_file():
        return _score_own_split(bot, run)
    if corpus.train:
        return score("the training pairs, as none were held out: ", corpus.train)
    raise UserError(f"{model_file}: this file holds no held-out pairs. Give some with --data.")


def _read(bot: Bot, paths: Sequence[Path], reading: DataSettings, notify: Notify) -> list[Pair]:
    can_decline, turns = bot.checkpoint.kind == "answers", bot.model.tokenizer.form.turns
    corpus = load_corpus(paths, reading, needs_pairs=not can_decline)
    to_decline = corpus.unanswered if can_decline else []
    for notice in corpus.notices():
        if not (to_decline and notice.startswith(EMPTY_SIDE)):  # those are not skipped here
            notify(notice)
    return corpus.pairs(turns) + [Pair(recent(t, turns, len(t)), "") for t in to_decline]


def _score_own_examples(bot: Bot) -> Evaluation:
    trials = ((Bot(model, bot.decoding), pairs) for model, pairs in left_out_trials(bot.model))
    result = assess(bot, "its own questions", trials)
    if result.pairs:
        return result.model_copy(update={"left_out": True})
    name = "its own questions, as too few have other wordings to hold any out"
    return assess(bot, name, [(bot, bot.checkpoint.examples)])


def _score_own_split(bot: Bot, run: RunFolder) -> Evaluation:
    pairs = read_json(run.held_out_pairs, TypeAdapter(list[Pair]).validate_json)
    result = assess(bot, "the run's own held-out split", [(bot, pairs)])
    if result.trained_on and run.held_out_figures.is_file():
        record = read_json(run.held_out_figures, HalfwayRecord.model_validate_json)
        result.halfway_exact_match = record.figures["exact_match"]
    return result
