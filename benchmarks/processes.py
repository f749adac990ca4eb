"""Running one process at a time, and what it cost. Linux only.

A child's peak memory starts from its parent's, so this process never imports torch.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

REPOSITORY = Path(__file__).parent.parent


class Finished(NamedTuple):
    seconds: float
    peak_megabytes: float
    output: str
    log: str

    @property
    def answer(self) -> Any:
        """What a probe found."""
        return json.loads(self.output.splitlines()[-1])


def run(*command: object, stdin: str = "") -> Finished:
    words = [str(word) for word in command]
    with TemporaryFile() as given, TemporaryFile() as output, TemporaryFile() as log:
        given.write(stdin.encode())
        given.seek(0)
        began = time.perf_counter()
        process = subprocess.Popen(words, stdin=given, stdout=output, stderr=log, cwd=REPOSITORY)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        log.seek(0)
        texts = output.read().decode(), log.read().decode()
    if process.returncode:
        sys.exit(f"{''.join(texts)}\nThis failed: {' '.join(words)}")
    return Finished(seconds, usage.ru_maxrss / 1024, *texts)


def probe(name: str, python: str | Path = sys.executable, **arguments: Any) -> Finished:
    return run(python, "-m", f"benchmarks.probes.{name}", stdin=json.dumps(arguments, default=str))


def seq2seq(*arguments: object, stdin: str = "") -> Finished:
    return run(Path(sys.executable).with_name("seq2seq"), *arguments, stdin=stdin)
