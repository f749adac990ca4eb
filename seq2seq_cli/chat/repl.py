"""The terminal: read a line, hand it to a function, and do it again."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app
from prompt_toolkit.completion import DynamicCompleter, WordCompleter
from prompt_toolkit.filters import Condition
from prompt_toolkit.output import create_output

Respond = Callable[[str], None]  # raises EOFError to end the chat
Complete = Callable[[str], Mapping[str, str]]  # a line so far -> its possible last words, explained

_WATCH_SECONDS = 0.05


def run_repl(load: Callable[[], Respond], complete: Complete) -> None:
    """Give each line to the function that `load` returns. Typing can begin while it loads."""
    editor: PromptSession[str] = PromptSession(
        [("bold", "> ")],
        completer=DynamicCompleter(lambda: _last_words(complete)),
        # Only for commands, since an open menu keeps several rows free below the line.
        complete_while_typing=Condition(lambda: get_app().current_buffer.text.startswith("/")),
        output=create_output(always_prefer_tty=True),  # stdout may be going to a file
    )
    with ThreadPoolExecutor() as background, suppress(EOFError):
        loading = background.submit(load)

        def watch() -> None:
            editor.app.create_background_task(_leave_if_it_fails(loading))

        while True:
            with suppress(KeyboardInterrupt):
                line = editor.prompt(pre_run=watch)
                loading.result()(line)
    loading.result()  # leaving early must not hide a failure


async def _leave_if_it_fails(loading: Future[Respond]) -> None:
    while not loading.done():
        await asyncio.sleep(_WATCH_SECONDS)
    if (error := loading.exception()) and not get_app().is_done:
        get_app().exit(exception=error)


def _last_words(complete: Complete) -> WordCompleter:
    meanings = complete(get_app().current_buffer.document.text_before_cursor)
    return WordCompleter(list(meanings), meta_dict=meanings, WORD=True)
