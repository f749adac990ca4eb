"""Prompts that arrive while the bot is busy are answered together. None waits for company."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from seq2seq_cli.bot.reply import Reply

Replies = Callable[[Sequence[Sequence[str]], int], list[Reply]]

_MOST_AT_ONCE = 64


class _Waiting(NamedTuple):
    turns: Sequence[str]
    n_best: int
    reply: asyncio.Future[Reply]


class Batcher:
    def __init__(self, replies: Replies) -> None:
        self._replies = replies
        self._thread = ThreadPoolExecutor(1)
        self._waiting: list[_Waiting] = []
        self._worker: asyncio.Task[None] | None = None

    async def reply(self, turns: Sequence[str], n_best: int) -> Reply:
        reply = asyncio.Future[Reply]()
        self._waiting.append(_Waiting(turns, n_best, reply))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await asyncio.shield(reply)  # so that the worker never meets a cancelled one

    async def _work(self) -> None:
        while self._waiting:
            taken, self._waiting = self._waiting[:_MOST_AT_ONCE], self._waiting[_MOST_AT_ONCE:]
            # A wider search can find another best reply, and one's neighbours must not change it.
            for n_best in {one.n_best for one in taken}:
                await self._answer([one for one in taken if one.n_best == n_best])

    async def _answer(self, batch: list[_Waiting]) -> None:
        job = self._thread.submit(self._replies, [one.turns for one in batch], batch[0].n_best)
        try:
            replies = await asyncio.wrap_future(job)
        except Exception as error:
            if len(batch) == 1:
                batch[0].reply.set_exception(error)
                return
            for one in batch:  # only the prompt that is at fault should fail
                await self._answer([one])
        else:
            for one, reply in zip(batch, replies, strict=True):
                one.reply.set_result(reply)
