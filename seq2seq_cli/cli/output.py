"""Results go to stdout, notices to stderr."""

import json
import re
import sys

from seq2seq_cli.text.display import printable

# JSON escapes the C0 controls itself; these others would reach the terminal raw.
_UNESCAPED_CONTROL = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def notice(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def print_json(value: object, indent: int | None = None) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    print(_UNESCAPED_CONTROL.sub(lambda code: f"\\u{ord(code[0]):04x}", text), flush=True)


def explained(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError):
        missing = (error.name or "").partition(".")[0]
        return f"{missing} is not installed. This needs all of seq2seq: see its README."
    return str(error)
