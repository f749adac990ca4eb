"""The figures of a question bot."""

import csv
import json

import pytest

from seq2seq_cli import Bot, evaluate
from seq2seq_cli.bot.kinds.answers import AnswersResponder

FAQ = {"When are you open?": "Nine.", "Where can I park?": "Outside.", "Any wifi?": "=Yes"}
ASKED = [
    ("when are you open today", "Nine."),
    ("where can I park a van", "Outside."),
    ("zzz", "Outside."),
    ("any wifi here", "Nine."),
    ("qqq", ""),
    ("xxx", ""),
    ("yyy", ""),
    ("Where can I park?", ""),
]


@pytest.fixture
def asked(write_pairs):
    return write_pairs("asked.csv", ASKED)


def test_the_figures_equal_hand_counts(seq2seq, question_bot, asked, tmp_path):
    command = ["evaluate", "--checkpoint", question_bot(FAQ), "--data", asked]
    result = seq2seq(*command, "--json", "--mistakes", "m.csv", "--report", "r.html")
    figures = json.loads(result.stdout)
    keys = ("pairs", "off_topic", "right", "wrong", "declined", "made_up", "off_topic_declined")
    assert [figures[key] for key in keys] == [4, 4, 0.5, 0.25, 0.25, 0, 0.75]
    assert figures["baselines"]["lookup"]["right"] == 0.5 and "skipped" not in result.stderr
    never, *_ = rows = figures["trade_off"]
    assert (never["declined"], never["off_topic_declined"]) == (0, 0)
    assert {"threshold": 0.5} | {key: figures[key] for key in never if key in keys} in rows
    assert {"wanted": "Nine.", "given": "=Yes", "times": 1} in figures["confusions"]

    with (tmp_path / "m.csv").open(encoding="utf-8-sig", newline="") as file:
        mistakes = list(csv.DictReader(file))
    assert [row["outcome"] for row in mistakes] == ["should decline", "wrong", "declined"]
    assert mistakes[1]["best reply"] == "'=Yes"
    for shown in (seq2seq(*command).stdout, (tmp_path / "r.html").read_text(encoding="utf-8")):
        assert all(part in shown for part in ("off topic declined", "lookup", "most confused"))


def test_a_reply_that_was_never_taught_would_be_counted(question_bot, asked, monkeypatch):
    run, honest = question_bot(FAQ), AnswersResponder._proposal
    monkeypatch.setattr(AnswersResponder, "_proposal", lambda *a: honest(*a)._replace(text="?!"))
    assert evaluate(run, asked).figures["made_up"] == 0.75


def test_a_file_of_nothing_but_off_topic_prompts_can_be_scored(question_bot, write_pairs):
    figures = evaluate(question_bot(FAQ), write_pairs("off.csv", ASKED[4:7])).figures
    assert (figures["right"], figures["off_topic_declined"]) == (None, 1)


def test_its_own_questions_are_asked_of_the_present_bot_without_them(question_bot):
    alike = [(f"opening hours {day}", "Nine.") for day in ("today", "tomorrow", "tonight")]
    run = question_bot([*alike, ("abc", "Letters."), ("xyz", "Letters."), ("Lone?", "Yes.")])
    result = evaluate(run)
    assert result.left_out and (result.pairs, result.trained_on) == (5, 0)
    assert result.figures["right"] == 0.6 and Bot.load(run).reply("xyz").text == "Letters."
    assert evaluate(run, settings={"decoding.fallback_threshold": 1}).figures["declined"] == 1


def test_several_checkpoints_are_shown_side_by_side(seq2seq, question_bot, asked):
    runs = [question_bot(FAQ, "full"), question_bot({"When are you open?": "Nine."}, "small")]
    command = ["evaluate", "--data", asked, *(f"--checkpoint={run.name}" for run in runs)]
    results = json.loads(seq2seq(*command, "--json").stdout)
    assert [(one["checkpoint"], one["right"]) for one in results] == [
        ("full", 0.5),
        ("small", 0.25),
    ]
    assert "right 50.0% 25.0%" in " ".join(seq2seq(*command).stdout.split())
    assert "one --checkpoint" in seq2seq(*command, "--replies", "r.txt", status=2).stderr


def test_any_variant_of_an_answer_is_right(question_bot, write_pairs):
    run = question_bot([(q, f"Joke {n}.") for q in ("a joke", "one joke") for n in range(2)])
    result = evaluate(run, write_pairs("asked.csv", {"another joke": "Joke 1."}))
    assert result.figures["right"] == result.baselines["lookup"]["right"] == 1


def test_a_few_shared_answers_make_no_held_out_figure(question_bot):
    pairs = {f"Question {word}?": f"About {word}." for word in "abcdefghijk"}
    result = evaluate(question_bot(pairs | {"Wifi?": "Yes.", "Parking?": "Yes."}))
    assert not result.left_out and result.trained_on == 13


def test_questions_that_differ_only_in_case_are_left_out_together(question_bot):
    wordings = ["hi there", "Hi there", "hi there!", "hello there", "Hello there", "hello there!"]
    result = evaluate(question_bot(dict.fromkeys(wordings, "Welcome.")))
    assert (result.pairs, result.trained_on, result.figures["best_right"]) == (6, 0, 1)


def test_the_trade_off_agrees_with_the_bot_on_a_question_with_rival_answers(question_bot):
    run = question_bot([("Why?", answer) for answer in ("A.", "B.", "C.")])
    assert {row["declined"] for row in evaluate(run, run.with_suffix(".csv")).trade_off} == {0}


def test_a_question_bot_never_reports_its_memorys_own_pairs_as_held_out(question_bot, notes):
    pairs = {f"Question {n}?": f"Answer {n}." for n in range(150)}
    settings = {"kind": "answers", "training.learn_every_pair": True, "training.max_steps": 4}
    question_bot(pairs, settings=settings, observer=notes)
    assert "%" not in notes.text
