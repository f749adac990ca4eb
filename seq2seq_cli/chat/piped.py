"""Chat through pipes: one answer for each line, given before any more input is awaited."""

import codecs
from collections.abc import Iterable, Iterator
from io import BufferedIOBase

from seq2seq_cli.bot.bot import Bot
from seq2seq_cli.bot.reply import Reply

_BYTES_AT_ONCE = 1 << 14  # a few hundred lines: enough to fill batches, and soon answered


def arrivals(stream: BufferedIOBase) -> Iterator[list[str]]:
    """The stream's lines, in groups of those that have already arrived."""
    decoder = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
    unfinished = ""
    while chunk := stream.read1(_BYTES_AT_ONCE):
        *lines, unfinished = (unfinished + decoder.decode(chunk)).split("\n")
        yield lines
    if last := unfinished + decoder.decode(b"", final=True):
        yield [last]


def answers(bot: Bot, groups: Iterable[list[str]], n_best: int) -> Iterator[Reply | None]:
    """A reply for each line, or None for a blank one, which starts a new conversation."""
    conversation = bot.conversation()
    for lines in groups:
        prompts = [line for line in lines if line.strip()]
        if bot.responder.minds_history:  # lazily, so that each sees the turns and resets before it
            replies: Iterator[Reply] = (conversation.reply(prompt, n_best) for prompt in prompts)
        else:
            replies = iter(bot.replies(prompts, n_best))
        for line in lines:
            if line.strip():
                yield next(replies)
            else:
                conversation.reset()
                yield None
