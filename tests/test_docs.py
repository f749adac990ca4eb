"""The manual says what the code does."""

import re
import shlex
import shutil

import pytest
from typer.testing import CliRunner

import seq2seq_cli
from seq2seq_cli.cli import process
from seq2seq_cli.cli.main import app
from seq2seq_cli.files import BUNDLE
from seq2seq_cli.settings.asked import FIELDS

PAGES = [BUNDLE / "README.md", *sorted(BUNDLE.glob("docs/*.md"))]
FAQ = b"".join((BUNDLE / "data/faq-sample.csv").read_bytes().splitlines(keepends=True)[:40])
TINY = {"training.max_steps": 2}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [line for line in lines if line.startswith("seq2seq ")]


@pytest.fixture(scope="module")
def faq_run(tmp_path_factory):
    corpus = tmp_path_factory.mktemp("faq") / "faq.csv"
    corpus.write_bytes(FAQ)
    return seq2seq_cli.train(corpus, corpus.with_name("run"), settings=TINY).folder


@pytest.fixture
def readers_folder(faq_run, tmp_path, monkeypatch):
    """The files that the examples speak of."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(process, "load_torch", lambda: None)  # this process is not ours to tune
    (tmp_path / "faq.csv").write_bytes(FAQ)
    for name in ("more.csv", "unseen.csv"):
        (tmp_path / name).write_text("question,answer\nAny cake?,Only on Fridays.\n")
    (tmp_path / "bot.yaml").write_text("data:\n  train: faq.csv\n")
    shutil.copytree(faq_run, "runs/faq")


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_the_documented_commands_run(page, readers_folder):
    for line in commands(page):
        arguments = shlex.split(line.partition(" < ")[0], comments=True)[1:]
        if arguments[0] == "train":
            arguments += ["--set", "training.max_steps=2"]
            arguments += [] if "--resume" in arguments else ["--overwrite"]
        result = CliRunner().invoke(app, arguments, input="Hello\n", catch_exceptions=False)
        assert result.exit_code == 0, f"{line}\n{result.output}"


def test_the_documented_python_runs(readers_folder, monkeypatch, capsys):
    train = seq2seq_cli.train
    monkeypatch.setattr(
        seq2seq_cli, "train", lambda *paths, settings: train(*paths, settings=settings | TINY)
    )
    [example] = blocks(BUNDLE / "docs/python-api.md", "python")
    exec(example, {})
    assert "Hello" in capsys.readouterr().out


def test_the_settings_table_matches_the_schema():
    text = (BUNDLE / "docs/configuration.md").read_text(encoding="utf-8").split("## Settings")[1]
    rows = re.findall(r"^\| `(\S+)` \| (.*?) \| (.*?)(?: One of .*)? \|$", text, re.MULTILINE)
    assert sorted(rows) == [
        (
            key,
            "unset" if f.is_required() or f.default in (None, ()) else f"`{f.default}`".lower(),
            f.description,
        )
        for key, f in sorted(FIELDS.items())
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_tutorials_loop_learns_its_pairs(capsys):
    [loop, chat] = blocks(BUNDLE / "docs/from-the-tutorial.md", "python")
    assert len(loop.strip().splitlines()) <= 30
    exec(loop + chat, {})
    assert capsys.readouterr().out == "i am fine\n"
