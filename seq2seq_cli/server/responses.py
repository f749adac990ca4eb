"""A reply in OpenAI's format, whole or streamed."""

import json
import secrets
import time
from itertools import cycle, islice
from typing import Any

from starlette.responses import JSONResponse, Response

from seq2seq_cli.bot.reply import Reply
from seq2seq_cli.server.requests import ChatRequest
from seq2seq_cli.text.normalize import words

Json = dict[str, Any]


def completion(chat: ChatRequest, reply: Reply, model: str) -> Response:
    head = {
        "id": f"chatcmpl-{secrets.token_hex(12)}",
        "object": "chat.completion.chunk" if chat.stream else "chat.completion",
        "created": int(time.time()),
        "model": model,
        "confidence": reply.confidence,
        "declined": reply.is_fallback,
        "source": reply.source,
        "question": None if reply.is_fallback else reply.question,
        "suggestions": reply.suggestions,
        "prompt_was_cut": reply.prompt_was_cut,
    }
    texts = _texts(reply, chat.choices)
    messages = [{"role": "assistant", "content": text} for text in texts]
    usage = _usage(chat.turns, texts)
    if not chat.stream:
        choices = [_choice(at, "stop", message=one) for at, one in enumerate(messages)]
        return JSONResponse(head | {"choices": choices, "usage": usage})

    # A reply is judged whole before any of it is given, so there is nothing to wait between chunks.
    chunks: list[Json] = [
        {"choices": [choice]}
        for at, one in enumerate(messages)
        for choice in (_choice(at, None, delta=one), _choice(at, "stop", delta={}))
    ]
    if chat.stream_options and chat.stream_options.include_usage:
        chunks.append({"choices": [], "usage": usage})
    events = [*(json.dumps(head | chunk) for chunk in chunks), "[DONE]"]
    return Response("".join(f"data: {one}\n\n" for one in events), media_type="text/event-stream")


def _texts(reply: Reply, count: int) -> list[str]:
    """Clients count on getting as many as they asked for, so too few are repeated."""
    runners_up = [] if reply.is_fallback else [one.text for one in reply.candidates[1:]]
    return list(islice(cycle([reply.text, *runners_up]), count))


def _choice(index: int, finish_reason: str | None, **content: Json) -> Json:
    return {"index": index, **content, "logprobs": None, "finish_reason": finish_reason}


def _usage(turns: list[str], texts: list[str]) -> Json:
    """In words, as a question bot's whole answer is one token."""
    read, written = (len(words(" ".join(side))) for side in (turns, texts))
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
