"""The routes."""

import asyncio
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from seq2seq_cli.server import errors
from seq2seq_cli.server.access import Access
from seq2seq_cli.server.batching import Batcher
from seq2seq_cli.server.declined import DeclinedLog
from seq2seq_cli.server.live_bot import LiveBot
from seq2seq_cli.server.requests import read_chat
from seq2seq_cli.server.responses import Json, completion


def build_app(bot: LiveBot, access: Access, log: DeclinedLog | None) -> Starlette:
    batcher = Batcher(bot.replies)

    async def complete(request: Request) -> Response:
        chat = await read_chat(request)
        reply = await batcher.reply(chat.turns, chat.choices)
        if log and reply.is_fallback:
            await asyncio.to_thread(log.add, chat.turns[-1])
        return completion(chat, reply, bot.name)

    def description() -> Json:
        return {"id": bot.name, "object": "model", "created": bot.created, "owned_by": "seq2seq"}

    async def models(request: Request) -> Response:
        return JSONResponse({"object": "list", "data": [description()]})

    async def model(request: Request) -> Response:
        """Any name stands for the bot, as it does in a chat."""
        return JSONResponse(description())

    async def health(request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    routes = [
        Route("/v1/chat/completions", complete, methods=["POST"]),
        Route("/v1/models", models),
        Route("/v1/models/{name:path}", model),
        Route("/health", health),
        _page_file("/", "chat.html", "text/html"),
        _page_file("/chat.css", "chat.css", "text/css"),
        _page_file("/chat.js", "chat.js", "text/javascript"),
        _page_file("/icon.svg", "icon.svg", "image/svg+xml"),
    ]
    return Starlette(
        routes=routes, middleware=access.middleware, exception_handlers=errors.HANDLERS
    )


def _page_file(path: str, name: str, media_type: str) -> Route:
    """StaticFiles would ask the system for the type, and Windows may call a script plain text."""
    content = (Path(__file__).parent / "page" / name).read_bytes()

    async def send(request: Request) -> Response:
        return Response(content, media_type=media_type)

    return Route(path, send)
