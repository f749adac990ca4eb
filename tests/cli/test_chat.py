import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest


def test_a_prompt_is_answered_once(seq2seq, taught_run):
    assert seq2seq("chat", "--checkpoint", taught_run, "你好", stdin="hi\n").stdout == "你好吗\n"


def test_every_piped_line_gets_one_line(seq2seq, taught_run):
    lines = f"\ufeffhi\r\n\r\n/quit\n{'word ' * 20_000}\nbye"
    result = seq2seq("chat", "--checkpoint", taught_run, "--n-best", 2, stdin=lines)
    rows = [line.split("\t") for line in result.stdout.splitlines()]
    assert [len(row) for row in rows] == [2, 1, 2, 2, 2]
    assert [rows[0][0], rows[1][0], rows[4][0]] == ["hello", "", "See you, Friend."]
    assert result.stderr.count("was cut") == 1


def test_a_coprocess_gets_each_answer_at_once_and_may_stop_reading(taught_run):
    command = [sys.executable, "-m", "seq2seq_cli", "chat", "--checkpoint", taught_run]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    child = subprocess.Popen([*command, "--json", "--n-best", "2"], bufsize=0, **pipes)

    def ask(line):
        child.stdin.write(line)
        return reader.submit(child.stdout.readline).result(timeout=120)

    with child, ThreadPoolExecutor() as reader:
        try:
            answer = json.loads(ask(b"hi\nby"))
            assert answer["reply"] == answer["candidates"][0]["reply"] == "hello"
            assert 0 < answer["confidence"] <= 1 and len(answer["candidates"]) == 2
            assert json.loads(ask(b"e\n"))["reply"] == "See you, Friend."
            assert ask(b"\n").strip() == b""
            if sys.platform != "win32":
                child.stdout.close()
                child.stdin.write(b"hi\n")
                assert (child.wait(120), child.stderr.read()) == (0, b"")
        finally:
            child.kill()


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--checkpoint", "nowhere"], "nowhere: no such checkpoint"),
        (["--strategy", "psychic"], "decoding.strategy is psychic"),
    ],
)
def test_a_mistake_is_explained(seq2seq, arguments, problem):
    assert problem in seq2seq("chat", *arguments, status=2).stderr
