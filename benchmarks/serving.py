"""Start `seq2seq serve`, and have many clients ask it without a pause, over loopback.

The clients write HTTP themselves, as a library's would take more CPU than the server does.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import psutil

from benchmarks.markdown import table


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.serving", description=__doc__)
    parser.add_argument("run", type=Path, metavar="RUN")
    parser.add_argument("prompts", type=Path, metavar="PROMPTS_FILE", help="one on each line")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    prompts = filter(str.strip, options.prompts.read_text(encoding="utf-8").splitlines())
    requests = cycle(list(map(_request, prompts)))
    command = [
        sys.executable,
        "-m",
        "seq2seq_cli",
        "serve",
        "--port=0",
        "--checkpoint",
        options.run,
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as server:
        try:
            load = _Load(_port(server), requests, psutil.Process(server.pid))
            figures = asyncio.run(load.measure(options.clients, options.seconds))
        finally:
            server.terminate()
        print(server.stderr.read(), end="", file=sys.stderr)
    print(table(list(figures), [list(figures.values())]))


def _request(prompt: str) -> bytes:
    body = json.dumps({"messages": [{"role": "user", "content": prompt}]})
    head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


def _port(server: subprocess.Popen[str]) -> int:
    for line in server.stderr:
        if address := re.search(r"http://127\.0\.0\.1:(\d+)", line):
            return int(address[1])
        print(line, end="", file=sys.stderr)
    sys.exit("The server did not start.")


class _Load:
    def __init__(self, port: int, requests: Iterator[bytes], server: psutil.Process) -> None:
        self.port, self.requests, self.server = port, requests, server
        self.waits: list[float] = []
        self.errors = 0

    async def measure(self, clients: int, seconds: float) -> dict[str, str]:
        began, idle = time.perf_counter(), self._megabytes()
        asking = asyncio.gather(*(self._client(began + seconds) for _ in range(clients)))
        await asyncio.sleep(seconds / 10)  # the first batches take their working memory
        early = self._megabytes()
        await asking
        elapsed, waits = time.perf_counter() - began, sorted(self.waits)
        if not waits:
            sys.exit("No request was answered.")
        return {
            "replies a second": f"{len(waits) / elapsed:.0f}",
            "errors": str(self.errors),
            "median ms": f"{1000 * waits[len(waits) // 2]:.0f}",
            "99th percentile ms": f"{1000 * waits[int(0.99 * len(waits))]:.0f}",
            "MB at start": idle,
            "MB a tenth in": early,
            "MB at end": self._megabytes(),
        }

    def _megabytes(self) -> str:
        return f"{self.server.memory_info().rss / 2**20:.0f}"

    async def _client(self, until: float) -> None:
        while time.perf_counter() < until:
            try:
                await self._ask_on_one_connection(until)
            except OSError, EOFError:
                self.errors += 1

    async def _ask_on_one_connection(self, until: float) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        try:
            while (asked := time.perf_counter()) < until:
                writer.write(next(self.requests))
                head = await reader.readuntil(b"\r\n\r\n")
                await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
                if head.startswith(b"HTTP/1.1 200"):
                    self.waits.append(time.perf_counter() - asked)
                else:
                    self.errors += 1
        finally:
            writer.close()


if __name__ == "__main__":
    main()
