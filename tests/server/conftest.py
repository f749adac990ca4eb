import csv
import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection

import openai
import pytest

from seq2seq_cli import train

FAQ = {
    "When are you open?": "From 9 to 5.\nNot on Sundays.",
    "Is there parking for my car?": "<b>Yes</b> & it is free.",
    "你好": "你好吗\u2028🙂",
}


class Server:
    """The real command, on a free port of the loopback address."""

    def __init__(self, process):
        self.process = process
        self.port = int(re.search(r"127\.0\.0\.1:(\d+)", self.wait_for("Serving"))[1])

    def wait_for(self, words):
        said = ""
        for line in self.process.stderr:
            said += line
            if words in line:
                return said
        pytest.fail(said)

    def client(self, key="unused"):
        url, direct = f"http://127.0.0.1:{self.port}/v1", openai.DefaultHttpxClient(trust_env=False)
        return openai.OpenAI(base_url=url, api_key=key, max_retries=0, http_client=direct)

    def send(self, path="/v1/chat/completions", body=None, method=None, **headers):
        """Headers are named with _ for -."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        body = json.dumps(body) if isinstance(body, dict) else body
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
            response = connection.getresponse()
            response.text = response.read().decode()
        if response.getheader("content-type") == "application/json":
            response.json = json.loads(response.text)
        return response

    def post(self, prompt, **headers):
        return self.send(body={"messages": [{"role": "user", "content": prompt}]}, **headers)

    def ask(self, prompt):
        return self.post(prompt).json["choices"][0]["message"]["content"]


@pytest.fixture(scope="session")
def serving():
    @contextmanager
    def start(*arguments, cwd=None, **variables):
        command = [sys.executable, "-m", "seq2seq_cli", "serve", "--port=0", *map(str, arguments)]
        env = os.environ | {"SEQ2SEQ_API_KEY": ""} | variables
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen(command, cwd=cwd, env=env, **pipes) as process:
            try:
                yield Server(process)
            finally:
                process.kill()

    return start


@pytest.fixture
def serve(serving, tmp_path):
    """Start a server in `tmp_path`, for the length of a test."""
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(serving(*arguments, cwd=tmp_path))


@pytest.fixture(scope="session")
def faq():
    return FAQ


@pytest.fixture(scope="session")
def faq_run(faq, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    with (folder / "faq.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("question", "answer"), *faq.items()])
    quick = {"embedder": "none", "model.hidden_size": 8, "training.max_steps": 1}
    return train(folder / "faq.csv", folder / "faq", settings=quick).folder


@pytest.fixture(scope="session")
def server(serving, faq_run):
    """It declines all but the taught questions."""
    wary = ("--set", "decoding.fallback=Pardon?", "--set", "decoding.fallback_threshold=1")
    with serving("--checkpoint", faq_run, *wary) as server:
        yield server
