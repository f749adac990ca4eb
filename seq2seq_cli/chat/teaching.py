"""/teach and /replace: what they do, and what they say."""

import re
from itertools import count
from pathlib import Path

from seq2seq_cli.bot.conversation import Conversation
from seq2seq_cli.errors import UserError
from seq2seq_cli.files import RUNS, RunFolder, corrections_log, model_name, shell_word
from seq2seq_cli.text.display import shortened


def teach_reply(talk: Conversation, model_file: Path, reply: str) -> str:
    from seq2seq_cli.bot.teaching import teach

    old = talk.last_reply.raw
    talk.bot, is_saved = teach(talk.bot, model_file, talk.context, reply)
    talk.correct(reply)
    if not talk.bot.responder.recalls:
        log = corrections_log(model_file)
        return f"Recorded in {log}. To learn it:\n  {training_command(model_file)}"
    is_talk = talk.bot.checkpoint.kind != "answers"  # there a reply belongs to no one prompt
    if is_talk or old == reply or not (others := _questions_with(old, talk)):
        return _learnt(is_saved)
    return (
        f"{_learnt(is_saved)} Other questions still get “{shortened(old, 40)}”: {others:,}.\n"
        "If that answer is out of date, ask one of them, then use /replace ANSWER."
    )


def replace_reply(talk: Conversation, model_file: Path, reply: str) -> str:
    from seq2seq_cli.bot.teaching import replace_answer

    old = talk.last_reply.raw
    if talk.bot.checkpoint.kind != "answers":
        raise UserError("Only a question bot has answers to replace. Use /teach.")
    if not (questions := _questions_with(old, talk)):
        raise UserError("The last reply was not one of its answers. Use /teach.")
    talk.bot, is_saved = replace_answer(talk.bot, model_file, old, reply)
    talk.correct(reply)
    return f"{_learnt(is_saved)} Questions that had “{shortened(old, 40)}”: {questions:,}."


def _questions_with(answer: str, talk: Conversation) -> int:
    return sum(pair.reply == answer for pair in talk.bot.checkpoint.examples)


def _learnt(is_saved: bool) -> str:
    return "Learnt and saved." if is_saved else "Learnt. The model file gets it when training ends."


def training_command(model_file: Path) -> str:
    """The command that learns the corrections into a run folder that is still free."""
    stem = re.sub(r"-taught(-\d+)?$", "", model_name(model_file)) + "-taught"
    outputs = (RUNS / (f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    output = next(folder for folder in outputs if not folder.exists())
    paths = (shortest_name(model_file), corrections_log(model_file), output)
    base, data, new = map(shell_word, paths)
    return f"seq2seq train --from {base} --data {data} --output {new} --chat"


def shortest_name(model_file: Path) -> Path:
    """The model's run folder if that stands for this very file, or else the file."""
    run = RunFolder.holding(model_file)
    return run.path if run and run.model == model_file else model_file
