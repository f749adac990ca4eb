"""Teaching and fine-tuning take effect, last, and forget nothing else."""

import shutil
from dataclasses import replace

import pytest

from seq2seq_cli import Bot, evaluate, train
from seq2seq_cli.chat.commands import Session, obey
from seq2seq_cli.checkpoint import storage
from seq2seq_cli.files import RunFolder

WORDINGS = ["How much is a ticket?", "ticket price", "What does entry cost?", "entry fee please"]
FAQ = dict.fromkeys(WORDINGS, "Ten euros.") | {"When are you open?": "From nine."}
NEW_WORDINGS = ["how much are the tickets", "Ten euros.", "what is the entry fee"]


def chat(run, *lines):
    """What a new chat shows for each line."""
    shown = []
    model_file = RunFolder(run).best if run.is_dir() else run
    session = Session(Bot.load(run).conversation(), model_file, lambda r: shown.append(r.text), 1)
    for line in lines:
        shown += filter(None, [obey(session, line)])
    return shown


def all_candidates(run, prompts):
    return {one.text for reply in Bot.load(run).replies(prompts, 9) for one in reply.candidates}


def set_learnt_threshold(model_file, threshold):
    checkpoint = storage.load(model_file)
    learnt = checkpoint.learnt.model_copy(update={"threshold": threshold})
    storage.save(model_file, replace(checkpoint, learnt=learnt))


def test_a_lesson_holds_at_once_in_the_model_file_and_through_training_again(
    question_bot, tiny_embedder, tmp_path
):
    run = question_bot(FAQ, settings={"embedder": str(tiny_embedder)})
    assert chat(run, "May I bring a dog?", "/teach On a lead.", "puppy")[2] == "On a lead."
    assert chat(shutil.copy(run / "best.safetensors", tmp_path / "copy"), "puppy") == ["On a lead."]
    train(output=run, resume=True, settings={"training.max_steps": 3})
    assert chat(run, "puppy") == ["On a lead."]
    question_bot(FAQ, overwrite=True)
    assert chat(run, "may i bring a dog") == ["On a lead."]


def test_a_lone_model_file_can_be_taught(question_bot, tmp_path):
    lone = (question_bot(FAQ) / "best.safetensors").rename(tmp_path / "lone.safetensors")
    chat(lone, "Any cake?", "/teach Fridays.")
    assert chat(lone, "Any cake?") == ["Fridays."]


def test_a_lesson_given_while_the_run_is_locked_is_taken_in_when_training_ends(
    question_bot, monkeypatch
):
    monkeypatch.setattr("seq2seq_cli.bot.teaching._PATIENCE_SECONDS", 0)
    with RunFolder(run := question_bot(FAQ)).lock():
        _, told, answer = chat(run, "Any cake?", "/teach Fridays.", "Any cake?")
    assert answer == "Fridays." and "saved" not in told
    train(output=run, resume=True, settings={"training.max_steps": 2})
    assert chat(run, "Any cake?") == ["Fridays."]


def test_a_lesson_yields_to_a_newer_answer_in_the_corpus(question_bot, notes):
    run = question_bot(FAQ)
    chat(run, "When are you open?", "/teach From ten.", "When are you open?", "/teach From noon.")
    assert chat(question_bot(FAQ, overwrite=True), "When are you open?") == ["From noon."]
    question_bot(FAQ | {"When are you open?": "All night."}, overwrite=True, observer=notes)
    assert "newer answer to “When are you open?”" in notes.text and "Keeping" not in notes.text
    assert chat(run, "When are you open?") == ["All night."]


def test_lessons_that_reuse_answers_hold_whenever_the_same_file_is_trained_on(
    question_bot, tmp_path
):
    prices = {"Adults?": "Ten.", "Children?": "Eight.", "Students?": "Nine.", "Dogs?": "Free."}
    run = question_bot(prices)
    chat(run, "Adults?", "/replace Twelve.", "Children?", "/replace Ten.")
    chat(run, "Students?", "/replace Five.", "Students?", "/teach Six.", "Dogs?", "/teach Nine.")
    lone = shutil.copy(run / "best.safetensors", tmp_path / "lone")
    tuned = question_bot(prices, "tuned", start_from=lone)
    for bot in (
        question_bot(prices, overwrite=True),
        question_bot(prices, "again", start_from=tuned),
    ):
        assert chat(bot, *prices) == ["Twelve.", "Ten.", "Six.", "Nine."]
    other_kind = question_bot(prices, settings={"kind": "compose"}, overwrite=True)
    assert (("Adults?",), "Twelve.") in Bot.load(other_kind).checkpoint.examples


def test_an_answer_that_moves_to_another_question_is_replaced_too(question_bot):
    change = {WORDINGS[0]: "Twelve euros.", "And for children?": "Ten euros."}
    settings = {"training.replace_answers": True}
    tuned = question_bot(change, "tuned", settings, start_from=question_bot(FAQ))
    assert chat(tuned, WORDINGS[1], "And for children?") == ["Twelve euros.", "Ten euros."]


def test_fine_tuning_a_conversation_bot_learns_all_its_lessons(question_bot, sums_file):
    base = question_bot(
        dict(line.split("\t") for line in sums_file.read_text().splitlines()),
        "base",
        {"kind": "conversation"},
    )
    lessons = {f"Lesson {n}": f"Reply {n}" for n in range(150)}
    tuned = question_bot(lessons, "tuned", {"training.max_steps": 4}, start_from=base)
    assert evaluate(tuned, tuned.with_suffix(".csv")).trained_on == 150
    assert Bot.load(tuned).checkpoint.settings["training.weight_decay"] == 0.01  # by heart


def test_near_twins_keep_their_own_lessons(question_bot):
    twins = {
        "Is 1.5 mg safe?": "Yes.",
        "Is 15 mg safe?": "No.",
        "At -5?": "Cold.",
        "At 5?": "Fine.",
    }
    run = question_bot(FAQ)
    for question, answer in twins.items():
        chat(run, question, f"/teach {answer}")
    tuned = question_bot({"At 5?": "Fine."}, "tuned", start_from=question_bot(FAQ, overwrite=True))
    assert chat(run, *twins) == chat(tuned, *twins) == list(twins.values())


@pytest.mark.parametrize("kind", ["answers", "compose"])
def test_fine_tuning_on_a_question_keeps_its_near_twin(kind, question_bot):
    steps = {"training.max_steps": 1 if kind == "answers" else 100}
    base = question_bot(
        {"Is -5 safe?": "Cold."}, "base", steps | {"kind": kind, "model.hidden_size": 32}
    )
    tuned = question_bot({"Is 5 safe?": "Mild."}, "tuned", steps, start_from=base)
    assert chat(tuned, "Is -5 safe?", "Is 5 safe?") == ["Cold.", "Mild."]
    # A network may keep one pair by luck.
    assert (("Is -5 safe?",), "Cold.") in Bot.load(tuned).checkpoint.examples


def test_teach_tells_of_an_answer_left_live_and_replace_ends_it_for_good(question_bot):
    run = question_bot(FAQ)
    told = chat(run, WORDINGS[0], "/teach Twelve euros.")[1]
    assert "still get “Ten euros.”: 3" in told and "/replace" in told
    chat(run, WORDINGS[1], "/replace Twelve euros.", WORDINGS[2], "/replace Free.")
    for _ in range(2):
        assert all_candidates(run, WORDINGS + NEW_WORDINGS) == {"Free.", "From nine."}
        assert chat(run, *WORDINGS) == ["Free."] * 4
        question_bot(FAQ, overwrite=True)


@pytest.mark.parametrize("kind", ["answers", "compose"])
def test_fine_tuning_tells_of_an_answer_left_live_or_replaces_it_everywhere(
    kind, question_bot, notes
):
    steps = {"training.max_steps": 1 if kind == "answers" else 120}
    base = question_bot(FAQ, "base", steps | {"kind": kind, "model.hidden_size": 32})
    change = {WORDINGS[0]: "Twelve euros."}
    question_bot(change, "both", start_from=base, observer=notes)
    assert "“Ten euros.” (3)" in notes.text and "replace_answers" in notes.text
    tuned = question_bot(change, "tuned", {"training.replace_answers": True}, start_from=base)
    again = question_bot({"Any cake?": "No."}, "again", start_from=tuned)
    for run in (tuned, again):
        assert "Ten euros." not in all_candidates(run, WORDINGS + NEW_WORDINGS)
    assert chat(tuned, *WORDINGS) == ["Twelve euros."] * 4


@pytest.mark.parametrize("kind", ["answers", "compose"])
def test_a_chain_of_fine_tuning_needs_nothing_but_the_last_model_file(kind, question_bot, tmp_path):
    steps = {"training.max_steps": 1 if kind == "answers" else 250}
    model, known = question_bot(FAQ, "0", steps | {"kind": kind, "model.hidden_size": 48}), FAQ
    for number, lesson in enumerate([{"Any cake?": "Fridays."}, {"Who are you?": "A bot."}], 1):
        lone = (model / "best.safetensors").rename(tmp_path / f"{number}.safetensors")
        shutil.rmtree(model)
        model.with_suffix(".csv").unlink()
        model, known = question_bot(lesson, str(number), steps, start_from=lone), known | lesson
    assert chat(model, *known) == list(known.values())


def test_a_writing_bots_lessons_are_learnt_when_it_is_trained_again(question_bot):
    settings = {"kind": "compose", "model.hidden_size": 48}
    run = question_bot(FAQ, settings=settings)
    assert "--from" in chat(run, "When are you open?", "/teach Never.")[1]
    question_bot(FAQ, settings=settings | {"training.max_steps": 150}, overwrite=True)
    assert chat(run, "When are you open?", WORDINGS[0]) == ["Never.", "Ten euros."]


def test_fine_tuning_keeps_the_reply_length_and_leaves_the_threshold_to_be_learnt(question_bot):
    base = question_bot({"Story?": " ".join(map(str, range(150)))}, "base", {"kind": "compose"})
    tuned = question_bot({"Hi": "Ho"}, "tuned", {"training.rehearse": False}, start_from=base)
    before, after = (Bot.load(run).decoding for run in (base, tuned))
    assert after.max_tokens == before.max_tokens > 400 and after.fallback_threshold is None


@pytest.mark.parametrize("kind", ["answers", "compose"])
def test_fine_tuning_learns_its_threshold_anew_unless_the_user_set_one(kind, question_bot):
    learnt = question_bot(FAQ, "learnt", {"kind": kind})
    set_learnt_threshold(RunFolder(learnt).best, 0.99)
    asked = question_bot(FAQ, "asked", {"kind": kind, "decoding.fallback_threshold": 0.99})
    more = {f"Room {n}?": f"Floor {n % 9}." for n in range(200)}  # enough to hold some out
    anew, kept = (
        Bot.load(question_bot(more, f"{base.name}-2", start_from=base)).threshold
        for base in (learnt, asked)
    )
    assert anew < kept == 0.99
