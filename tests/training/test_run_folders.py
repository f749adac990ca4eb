"""Whatever is done to run folders, and whichever write fails, nothing is lost."""

import errno
import itertools
import os
import shutil
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from typer.testing import CliRunner

from seq2seq_cli import Bot, UserError, train
from seq2seq_cli.bot.teaching import replace_answer, teach
from seq2seq_cli.cli.main import app
from seq2seq_cli.training.progress import Observer

QUESTIONS = ["Is 1.5 mg safe?", "Is 15 mg safe?", "When do you open?", "你好", "Any cake?"]
QUICK = {"embedder": "none", "kind": "answers", "model.hidden_size": 4, "training.max_steps": 2}

answers = st.sampled_from([None, "Yes.", "No."])  # None is for one that is new
questions = st.dictionaries(st.sampled_from(QUESTIONS), answers, min_size=1)
runs = st.integers(0, 99)
failures = st.none() | st.integers(0, 24)


class Stop(Observer):
    def wants_stop(self):
        return True


@contextmanager
def failing_at(number):
    """The disk fails at that call to sync or move a file, and at all after it."""
    calls = itertools.count()

    def guarded(function):
        def call(*arguments):
            if number is not None and next(calls) >= number:
                raise OSError(errno.ENOSPC, "No space left on device")
            return function(*arguments)

        return call

    with (
        patch.object(os, "fsync", guarded(lambda _: None)),
        patch.object(os, "replace", guarded(os.replace)),
        suppress(UserError, OSError),
    ):
        yield


def standing(lessons, corpus):
    return {q: (a, old) for q, (a, old) in lessons.items() if corpus.get(q, a) in (a, *old)}


def with_lessons(corpus, lessons):
    return corpus | {
        question: answer for question, (answer, _) in standing(lessons, corpus).items()
    }


class Run:
    """What a run should know."""

    def __init__(self, folder, corpus, known, inherited=()):
        self.folder, self.corpus, self.known = folder, corpus, known
        self.next_corpus = None  # that of an overwrite which has not finished
        # From the chat: each question's answer, and those that it overruled.
        self.logged, self.held = {}, dict(inherited)

    def learn(self, question, answer):
        for lessons in (self.logged, self.held):
            earlier, overruled = lessons.get(question, (None, []))
            lessons[question] = (answer, [*overruled, earlier, self.known.get(question)])
        self.known[question] = answer

    def answers(self, asked):
        return dict(zip(asked, map(str, Bot.load(self.folder).replies(asked)), strict=True))


class RunFolders(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root, self.numbers = Path(tempfile.mkdtemp()), itertools.count()
        self.runs, self.users_files = [], {}

    def teardown(self):
        shutil.rmtree(self.root)

    def pick(self, at):
        return self.runs[at % len(self.runs)]

    def new_corpus(self, asked):
        pairs = {q: a or f"Answer {next(self.numbers)}." for q, a in asked.items()}
        path = self.root / f"corpus-{next(self.numbers)}.csv"
        self.users_files[path] = "question,answer\n" + "".join(
            f"{q},{a}\n" for q, a in pairs.items()
        )
        path.write_text(self.users_files[path], encoding="utf-8")
        return path, pairs

    def new_folder(self):
        (folder := self.root / f"run-{next(self.numbers)}").mkdir()
        self.users_files[folder / "notes.txt"] = "mine"
        (folder / "notes.txt").write_text("mine")
        return folder

    def settle(self, run):
        """An overwrite takes effect whole or not at all."""
        if not run.next_corpus:
            return
        new = with_lessons(run.next_corpus, run.logged)
        if {pair.prompt: pair.reply for pair in Bot.load(run.folder).checkpoint.examples} == new:
            run.corpus, run.known, run.next_corpus = run.next_corpus, new, None
            run.held = standing(run.logged, run.corpus)
            self.resume(self.runs.index(run), None)  # the failure may have come in its last moves

    @initialize(asked=questions)
    def first_bot(self, asked):
        self.train_new(asked, stops=False)

    @rule(asked=questions, stops=st.booleans())
    def train_new(self, asked, stops):
        (path, pairs), folder = self.new_corpus(asked), self.new_folder()
        train(path, folder, settings=QUICK, observer=Stop() if stops else None)
        self.runs.append(Run(folder, pairs, dict(pairs)))

    @rule(at=runs, asked=st.none() | questions, stops=st.booleans(), failure=failures)
    def overwrite(self, at, asked, stops, failure):
        run = self.pick(at)
        path, pairs = self.new_corpus(asked or run.corpus)
        if run.next_corpus:  # else a failure could leave either of two unfinished runs
            self.resume(at, None)
        run.next_corpus = pairs
        with failing_at(failure):
            train(
                path, run.folder, settings=QUICK, overwrite=True, observer=Stop() if stops else None
            )
        self.settle(run)
        assert stops or failure is not None or run.corpus is pairs

    @rule(at=runs, failure=failures)
    def resume(self, at, failure):
        run = self.pick(at)
        with failing_at(failure):
            train(output=run.folder, resume=True)
        self.settle(run)

    @rule(at=runs, asked=st.none() | questions, failure=failures)
    def fine_tune(self, at, asked, failure):
        base, folder = self.pick(at), self.new_folder()
        path, pairs = self.new_corpus(asked or base.corpus)
        with failing_at(failure):
            train(path, folder, start_from=base.folder, settings={"training.max_steps": 1})
            known = base.known | with_lessons(pairs, base.held)
            self.runs.append(Run(folder, pairs, known, standing(base.held, pairs)))

    @rule(at=runs, question=st.sampled_from(QUESTIONS), answer=answers, failure=failures)
    def teach(self, at, question, answer, failure):
        run, answer = self.pick(at), answer or f"Lesson {next(self.numbers)}."
        if run.next_corpus or run.known.get(question) == answer:
            return
        bot, model_file = Bot.load(run.folder), run.folder / "best.safetensors"
        with failing_at(failure):
            teach(bot, model_file, [question], answer)
        assert run.answers(run.known) in (
            run.known,
            {q: answer if q == question else a for q, a in run.known.items()},
        )
        teach(bot, model_file, [question], answer)  # as its owner would, after an error
        run.learn(question, answer)

    @rule(at=runs, answer=answers)
    def replace(self, at, answer):
        run, answer = self.pick(at), answer or f"Replacement {next(self.numbers)}."
        if not run.next_corpus and (old := next(iter(run.known.values()))) != answer:
            replace_answer(Bot.load(run.folder), run.folder / "best.safetensors", old, answer)
            for question in [q for q, given in run.known.items() if given == old]:
                run.learn(question, answer)

    @rule(at=runs)
    def rename(self, at):
        run = self.pick(at)
        notes = self.users_files.pop(run.folder / "notes.txt")
        run.folder = run.folder.rename(self.root / f"renamed-{next(self.numbers)}")
        self.users_files[run.folder / "notes.txt"] = notes

    @rule(at=runs, place=st.integers(0, 99), flag=st.sampled_from(["--replies", "--mistakes"]))
    def evaluate_onto_a_file(self, at, place, flag):
        run = self.pick(at)
        files = sorted(path for path in self.root.rglob("[!.]*.*") if path.stat().st_size)
        path = [self.root / "output", *files][place % (len(files) + 1)]
        command = ["evaluate", "--checkpoint", str(run.folder), flag, str(path)]
        result = CliRunner().invoke(app, command)
        assert (result.exit_code == 0) == (path.name == "output"), result.exception

    @invariant()
    def every_bot_knows_all_it_was_taught_and_nothing_replaced(self):
        for run in self.runs:
            assert run.answers(run.known) == run.known
            candidates = Bot.load(run.folder).reply("safe", n_best=99).candidates
            assert {one.text for one in candidates} == set(run.known.values())

    @invariant()
    def the_users_files_are_unchanged(self):
        assert {path: path.read_text("utf-8") for path in self.users_files} == self.users_files


@pytest.fixture(autouse=True)
def no_export(monkeypatch):
    """These bots never run their networks, and exporting those would take half of the time."""
    monkeypatch.setattr("seq2seq_cli.training.loop.exported", lambda *_: {})


TestRunFolders = RunFolders.TestCase
TestRunFolders.settings = settings(
    max_examples=int(os.environ.get("RUN_FOLDER_EXAMPLES", 15)),
    stateful_step_count=14,
    suppress_health_check=list(HealthCheck),
)
