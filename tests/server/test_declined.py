"""The log of declined questions."""

import csv
import sys

import pytest

from seq2seq_cli import Bot, UserError, train
from seq2seq_cli.server import limits
from seq2seq_cli.server.declined import DeclinedLog


@pytest.fixture
def path(tmp_path):
    return tmp_path / "declined.csv"


@pytest.fixture
def said():
    return []


@pytest.fixture
def log(path, said):
    return DeclinedLog(path, said.append)


def rows(path, separator=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=separator))[1:]


def test_the_owner_fills_it_in_and_trains_on_it(serve, faq_run, path, tmp_path):
    server = serve("--checkpoint", faq_run, "--log-declined", path)
    for prompt in ("When are you open?", "Кофе?", "@wifi", "zzz", "кофе"):
        server.ask(prompt)
    assert rows(path) == [["Кофе?", ""], ["'@wifi", ""], ["zzz", ""]]
    path.write_bytes(path.read_bytes().replace(b',""', b",Upstairs.", 2))
    tuned = train(path, tmp_path / "tuned", start_from=faq_run, settings={"training.max_steps": 1})
    replies = Bot.load(tuned.folder).replies(["Кофе?", "@wifi"])
    assert [(reply.text, reply.confidence) for reply in replies] == [("Upstairs.", 1)] * 2


def test_a_question_is_logged_once_even_after_a_restart(log, path):
    for one in (log, DeclinedLog(path, print)):
        for question in ("Any cake?", "any  CAKE", "=1", "-", 'a "b",\nc'):
            one.add(question)
    assert len(rows(path)) == 4


def test_a_spreadsheet_finds_nothing_to_run(log, path):
    for question in ("=A1", "\t+A2", "＝A3", "a\r\n@A4", "b;-A5", "c\0\x1b"):
        log.add(question)
    cells = ["'=A1", "' +A2", "'＝A3", "a @A4", "b;-A5", r"c\x00\x1b"]
    assert rows(path) == [[cell, ""] for cell in cells]
    assert {len(row) for row in rows(path, ";")} == {1}


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
def test_only_its_owner_can_read_it(log, path):
    assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("content", [b"question,answer\nHi,Ho\n", b"question,answer\n", b"\xff"])
def test_another_file_is_never_touched(log, path, said, content):
    path.write_bytes(content)
    log.add("Any cake?")
    with pytest.raises(UserError, match="is not a log"):
        DeclinedLog(path, print)
    assert path.read_bytes() == content and "is not a log" in said[0]


@pytest.mark.parametrize("name", [".", "missing/declined.csv", "declined.xlsx"])
def test_a_name_that_will_not_do_is_refused_at_once(tmp_path, name):
    with pytest.raises(UserError):
        DeclinedLog(tmp_path / name, print)
    assert not any(tmp_path.iterdir())


def test_it_goes_on_as_the_owner_saved_it(log, path):
    log.add("one")
    log.add("two")
    saved = path.with_name("saved")
    saved.write_text('"question (declined)";answer\ntwo;"Yes,\nsure."')
    saved.replace(path)
    for question in ("two", "three", "one"):
        log.add(question)
    assert rows(path, ";") == [["two", "Yes,\nsure."], ["three", ""], ["one", ""]]


@pytest.mark.parametrize("row", ["café,Oui".encode("cp1252"), b'one,"unclosed'])
def test_questions_wait_while_the_file_cannot_take_them(log, path, said, row):
    path.write_bytes(content := path.read_bytes()[3:] + row)
    log.add("two")
    log.add("three")
    assert path.read_bytes() == content and len(said) == 1
    path.unlink()
    log.flush()
    assert rows(path) == [["two", ""], ["three", ""]]


def test_it_stops_growing(log, path, said, monkeypatch):
    log.add("a" * (limits.LOGGED_CHARACTERS + 1))
    assert rows(path) == []
    monkeypatch.setattr(limits, "LOG_BYTES", 200)
    for number in range(50):
        log.add(f"question {number}")
    assert 180 < path.stat().st_size <= 200
    assert len(said) == 1 and "is full" in said[0]
