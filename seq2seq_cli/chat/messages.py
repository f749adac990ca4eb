"""Turns as one line of OpenAI's `messages` format."""

import json
from collections.abc import Sequence


def messages_line(turns: Sequence[str], learn_all: bool) -> str:
    """`turns` end with the bot's. Its earlier ones are only context, unless `learn_all`."""
    messages: list[dict[str, object]] = []
    for age, turn in enumerate(reversed(turns)):
        if age % 2:
            messages.append({"role": "user", "content": turn})
        else:
            weight = {} if learn_all or age == 0 else {"weight": 0}
            messages.append({"role": "assistant", "content": turn, **weight})
    return json.dumps({"messages": messages[::-1]}, ensure_ascii=False) + "\n"
