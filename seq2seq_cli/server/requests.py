"""Reading a request in OpenAI's format. Fields that don't apply are ignored."""

import asyncio
from functools import cached_property
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, FailFast, Field, ValidationError
from starlette.requests import ClientDisconnect, Request

from seq2seq_cli.server import limits
from seq2seq_cli.server.errors import ApiError


class _Part(BaseModel):
    text: str = ""  # an image or a sound has none


def _as_parts(content: object) -> object:
    return [{"text": content}] if isinstance(content, str) else content or []


class _Message(BaseModel):
    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: Annotated[list[_Part], FailFast(), BeforeValidator(_as_parts)] = []

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content).strip()


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    messages: list[_Message] = Field(max_length=limits.MESSAGES, fail_fast=True)
    n: int | None = Field(None, ge=1, le=limits.CHOICES, strict=True)
    stream: bool | None = None
    stream_options: _StreamOptions | None = None

    @property
    def choices(self) -> int:
        return self.n or 1

    @property
    def spoken(self) -> list[_Message]:
        return [message for message in self.messages if message.role in ("user", "assistant")]

    @cached_property
    def turns(self) -> list[str]:
        return [text for message in self.spoken if (text := message.text)]


async def read_chat(request: Request) -> ChatRequest:
    try:
        chat = ChatRequest.model_validate_json(await _body(request))
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or None
        raise ApiError(400, f"{field or 'The body'}: {first['msg']}.", param=field) from None
    spoken = chat.spoken
    if not (spoken and spoken[-1].role == "user" and spoken[-1].text):
        raise ApiError(400, "The last message must be the user's, and hold text.", param="messages")
    if len(chat.turns[-1]) > limits.PROMPT_CHARACTERS:
        problem = f"The last message may hold at most {limits.PROMPT_CHARACTERS:,} characters."
        raise ApiError(400, problem, param="messages", code="string_above_max_length")
    return chat


async def _body(request: Request) -> bytearray:
    """Starlette's own limit has no deadline, and its refusal is not in OpenAI's format."""
    _require_small(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                _require_small(len(body))
    except TimeoutError, ClientDisconnect:
        raise ApiError(408, f"The body must arrive within {limits.BODY_SECONDS} seconds.") from None
    return body


def _require_small(size: int) -> None:
    if size > limits.BODY_BYTES:
        raise ApiError(413, f"The body may hold at most {limits.BODY_BYTES:,} bytes.")
