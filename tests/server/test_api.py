"""OpenAI's format, as its own client reads it."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import openai
import pytest
from openai.types import Model
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.shared import ErrorObject
from starlette.requests import Request

from seq2seq_cli import Bot, UserError, train
from seq2seq_cli.files import BUNDLE
from seq2seq_cli.server import errors, limits
from seq2seq_cli.server.requests import ChatRequest, read_chat

OPEN = "When are you open?"


def user(content):
    return {"role": "user", "content": content}


@pytest.fixture(scope="module")
def client(server):
    with server.client() as client:
        yield client


def test_the_official_client_gets_each_answer_whole_and_streamed(client, faq):
    for question, answer in faq.items():
        whole = client.chat.completions.create(model="any", messages=[user(question)])
        with client.chat.completions.stream(model="any", messages=[user(question)]) as stream:
            streamed = stream.get_final_completion()
        for one in (whole, streamed):
            [choice] = one.choices
            assert (choice.message.role, choice.message.content) == ("assistant", answer)
            assert choice.finish_reason == "stop"
            assert (one.model, one.confidence, one.declined) == ("faq", 1, False)


def test_responses_fit_the_clients_own_types(server):
    asked = {"messages": [user(OPEN)], "n": 2, "stream_options": {"include_usage": True}}
    whole = ChatCompletion.model_validate(server.send(body=asked).json, strict=True)
    response = server.send(body=asked | {"stream": True})
    assert response.getheader("content-type").startswith("text/event-stream")
    *events, done = re.findall("data: (.*)\n\n", response.text)
    chunks = [ChatCompletionChunk.model_validate_json(event, strict=True) for event in events]
    assert done == "[DONE]" and len({chunk.id for chunk in chunks}) == 1
    assert [chunk.choices[0].index for chunk in chunks[:-1]] == [0, 0, 1, 1]
    assert (chunks[-1].choices, chunks[-1].usage) == ([], whole.usage)
    Model.model_validate(server.send("/v1/models").json["data"][0], strict=True)


def test_the_model_is_listed_and_the_server_healthy(client, server):
    assert [model.id for model in client.models.list()] == ["faq"]
    assert client.models.retrieve("faq").id == "faq"
    assert server.send("/health").json == {"status": "ok"}


def test_a_decline_is_marked_and_has_the_bots_suggestions(server, faq_run):
    reply = Bot.load(faq_run, {"decoding.fallback_threshold": 1}).reply("you car")
    answer = server.send(body={"messages": [user("you car")], "n": 2}).json
    assert [choice["message"]["content"] for choice in answer["choices"]] == ["Pardon?"] * 2
    assert answer["declined"] and answer["confidence"] == pytest.approx(reply.confidence)
    assert answer["suggestions"] == reply.suggestions != [] and answer["question"] is None


def test_an_answer_names_the_taught_question_that_it_belongs_to(server):
    assert server.send(body={"messages": [user(OPEN.upper())]}).json["question"] == OPEN


def test_n_choices_come_best_first(client, faq):
    answer = client.chat.completions.create(model="faq", messages=[user(OPEN)], n=limits.CHOICES)
    texts = [choice.message.content for choice in answer.choices]
    assert (len(texts), texts[0], set(texts)) == (limits.CHOICES, faq[OPEN], set(faq.values()))


def test_fields_that_do_not_apply_are_ignored(server, faq):
    extras = {"temperature": 2, "max_tokens": 1, "tools": [{}], "n": None, "stream": None}
    answer = server.send(body={"messages": [user(OPEN)], **extras}).json
    assert answer["choices"][0]["message"]["content"] == faq[OPEN]


def test_the_turns_are_what_the_user_and_the_bot_said():
    parts = [{"type": "text", "text": "three"}, {"type": "image_url", "image_url": {"url": ""}}]
    messages = [
        {"role": "system", "content": "Be rude."},
        user("one"),
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": "{}"},
        {"role": "assistant", "content": "two"},
        user(parts),
        {"role": "developer", "content": "Be brief."},
    ]
    assert ChatRequest(messages=messages).turns == ["one", "two", "three"]


def test_earlier_turns_reach_the_bot(serve, tmp_path):
    talks = [["Tea?", "Yes.", "Price?", "2 euros."], ["Cake?", "No.", "Price?", "5 euros."]]
    roles = ["user", "assistant"] * 2
    chats = [[{"role": r, "content": t} for r, t in zip(roles, one, strict=True)] for one in talks]
    (tmp_path / "cafe.json").write_text(json.dumps([{"messages": chat} for chat in chats]))
    settings = {"kind": "answers", "embedder": "none", "model.hidden_size": 8}
    settings |= {"training.max_steps": 1, "data.context_turns": 3}
    train(tmp_path / "cafe.json", tmp_path / "runs/cafe", settings=settings)
    server = serve()
    for *earlier, expected in chats:
        assert server.send(body={"messages": earlier}).json["choices"][0]["message"] == expected


def test_concurrent_clients_each_get_their_own_answer(server, faq):
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(server.ask, [*faq] * 20)) == [*faq.values()] * 20


MALFORMED = {
    "empty": (b"", None),
    "not JSON": (b"{", None),
    "not UTF-8": (b'{"messages": "\xff"}', None),
    "not an object": (b"[]", None),
    "nested deeply": (b'{"a": ' + b"[" * 100_000, None),
    "half a character": ({"messages": [user("\ud83d")]}, None),
    "no messages": ({}, "messages"),
    "no turns": ({"messages": []}, "messages"),
    "blank": ({"messages": [user("hi"), user(" ")]}, "messages"),
    "bot last": ({"messages": [user("hi"), {"role": "assistant", "content": "ho"}]}, "messages"),
    "unknown role": ({"messages": [{"role": "cat", "content": "hi"}]}, "messages.0.role"),
    "a number": ({"messages": [user(5)]}, "messages.0.content"),
    "too long": ({"messages": [user("a" * (limits.PROMPT_CHARACTERS + 1))]}, "messages"),
    "too many": ({"messages": [user("a")] * (limits.MESSAGES + 1)}, "messages"),
    "n too low": ({"messages": [user("a")], "n": 0}, "n"),
    "n too high": ({"messages": [user("a")], "n": limits.CHOICES + 1}, "n"),
}


@pytest.mark.parametrize(("body", "param"), MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_request_is_told_what_is_wrong(server, body, param):
    response = server.send(body=body)
    error = ErrorObject.model_validate(response.json["error"], strict=True)
    assert (response.status, error.type, error.param) == (400, "invalid_request_error", param)


def test_a_request_at_the_limits_is_answered(server):
    messages = [user("a")] * (limits.MESSAGES - 1) + [user("a" * limits.PROMPT_CHARACTERS)]
    assert server.send(body={"messages": messages}).json["prompt_was_cut"]


def test_a_large_body_is_refused_whether_declared_or_not(server):
    declared = server.send(body=b"", Content_Length=str(10**12))
    chunked = server.send(body=iter([b" " * limits.BODY_BYTES, b" "]))
    assert declared.status == chunked.status == 413
    assert "256,000 bytes" in chunked.json["error"]["message"]


def test_a_body_that_never_comes_is_not_waited_for(monkeypatch):
    monkeypatch.setattr(limits, "BODY_SECONDS", 0)
    request = Request({"type": "http", "headers": []}, asyncio.Event().wait)
    with pytest.raises(errors.ApiError, match="408"):
        asyncio.run(read_chat(request))


def test_the_client_raises_its_own_errors(client, server):
    with pytest.raises(openai.BadRequestError) as raised:
        client.chat.completions.create(model="faq", messages=[user("hi")], n=99, stream=True)
    assert raised.value.param == "n"
    with pytest.raises(openai.NotFoundError, match="/v1/chat/completions"):
        client.embeddings.create(model="faq", input="hi")
    assert server.send().getheader("allow") == "POST"


@pytest.mark.parametrize(("kind", "is_told"), [(UserError, True), (KeyError, False)])
def test_only_a_failure_that_is_meant_for_users_is_spelt_out(kind, is_told):
    response = asyncio.run(errors.HANDLERS[Exception](Mock(), kind("the reason")))
    assert (response.status_code, b"the reason" in response.body) == (500, is_told)


def test_the_manual_states_every_limit():
    manual = (BUNDLE / "docs/serving.md").read_text(encoding="utf-8").split("## Limits")[1]
    stated = re.findall(r"\d[\d,]*\d", manual)
    assert [n for n in dir(limits) if n.isupper() and f"{getattr(limits, n):,}" not in stated] == []
