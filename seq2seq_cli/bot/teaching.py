"""Teaching a bot, so that it lasts."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from filelock import Timeout

from seq2seq_cli.bot.bot import Bot
from seq2seq_cli.bot.corrections import add_to_log, corrected, standing, take_in
from seq2seq_cli.bot.model import Turns
from seq2seq_cli.checkpoint.schema import Correction
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.files import RunFolder, corrections_log
from seq2seq_cli.text.normalize import clean

_PATIENCE_SECONDS = 3


class Taught(NamedTuple):
    bot: Bot
    is_in_model_file: bool


def teach(bot: Bot, model_file: Path, turns: Turns, reply: str) -> Taught:
    """Give the last turn this reply. A bot with a memory knows it at once."""
    lessons = [Correction(Pair(bot.model.context(turns), clean(reply)))]
    return _correct(bot, model_file, lessons)


def replace_answer(bot: Bot, model_file: Path, old: str, new: str) -> Taught:
    """Give `new` to every question that a question bot answered with `old`."""
    contexts = (pair.context for pair in bot.checkpoint.examples if pair.reply == old)
    return _correct(bot, model_file, [Correction(Pair(turns, clean(new))) for turns in contexts])


def _correct(bot: Bot, model_file: Path, lessons: Sequence[Correction]) -> Taught:
    checkpoint, run = bot.checkpoint, RunFolder.holding(model_file)
    if checkpoint.kind != "answers":  # its network can be fine-tuned on the log
        add_to_log(corrections_log(model_file), lessons)
    elif run:
        add_to_log(run.corrections, standing(lessons, checkpoint.examples))
    if not checkpoint.has_memory:
        return Taught(bot, is_in_model_file=False)
    taught = Bot(corrected(bot.model, lessons), bot.decoding)
    if not run:
        take_in([model_file], lessons)
        return Taught(taught, is_in_model_file=True)
    try:
        with run.lock().acquire(timeout=_PATIENCE_SECONDS):
            take_in(run.models, lessons)
    except Timeout:  # it is being trained, and training takes in the log as it ends
        return Taught(taught, is_in_model_file=False)
    return Taught(taught, is_in_model_file=True)
