"""A bot that talks: it ranks the corpus's replies and its own in one pool."""

import random
import shutil
from dataclasses import replace
from statistics import fmean

import pytest

from seq2seq_cli import Bot, UserError, evaluate, train
from seq2seq_cli.bot.teaching import teach
from seq2seq_cli.chat.teaching import teach_reply
from seq2seq_cli.checkpoint import storage
from seq2seq_cli.files import RunFolder
from seq2seq_cli.text.normalize import gist, is_echo
from seq2seq_cli.training import remembering

THINGS = ["soup", "violin", "garden", "bicycle", "kitten", "novel", "jacket", "camera", "boat"]
THINGS += ["piano", "ladder", "helmet", "kettle", "mirror", "wallet", "tent", "puzzle", "lamp"]
PEOPLE = ["aunt", "boss", "cousin", "dentist", "friend", "neighbour", "sister", "teacher"]
DAYS = ["today", "tonight", "tomorrow", "this week", "next month", "soon"]
QUICK = {"kind": "conversation", "training.max_steps": 8, "model.hidden_size": 16}


def talk(rng):
    """A reply shares its thing with its prompt, but only its wording tells which turn it is."""
    thing, person, day = map(rng.choice, (THINGS, PEOPLE, DAYS))
    return [
        f"Have you seen the {thing} of my {person}?",
        f"Yes, what a fine {thing}! The very {thing} for {day}.",
        f"Shall we borrow it {day}?",
        f"Better ask first, as a {thing} is dear to any {rng.choice(PEOPLE)}.",
    ]


def on_subject(replies):
    return fmean(thing in reply.text for thing, reply in zip(THINGS, replies, strict=True))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    rng, path = random.Random(0), tmp_path_factory.mktemp("corpus") / "talk.txt"
    path.write_text("".join(" __eou__ ".join([*talk(rng), "\n"]) for _ in range(500)))
    return path


@pytest.fixture(scope="module", params=["embedder", "none"])
def run(request, corpus, tiny_embedder, tmp_path_factory):
    embedder = str(tiny_embedder) if request.param == "embedder" else "none"
    settings = QUICK | {"embedder": embedder, "data.context_turns": 2}
    return train(corpus, tmp_path_factory.mktemp("run"), settings=settings).folder


@pytest.fixture(scope="module")
def bot(run):
    return Bot.load(run)


def test_it_recalls_the_turn_that_follows_and_does_not_restate_the_prompt(bot):
    replies = bot.replies(f"have you seen the {thing} of my son?" for thing in THINGS)
    assert all(r.text.startswith("Yes, what a fine") and r.source == "recalled" for r in replies)
    assert on_subject(replies) > 0.7


def test_the_turn_before_the_prompt_settles_what_the_prompt_leaves_open(bot):
    talks = [
        [f"Yes, what a fine {thing}! The very {thing} for me.", "Shall we borrow it soon?"]
        for thing in THINGS
    ]
    assert on_subject(bot.replies(talks)) > 0.35 > 4 * on_subject(bot.replies(t[1] for t in talks))


def test_it_neither_repeats_itself_nor_echoes(bot):
    chat, prompt = bot.conversation(), "Have you seen the tent of my aunt?"
    texts = [chat.reply(prompt).text for _ in range(6)]
    assert len(set(map(gist, texts))) == 6 and not any(is_echo(text, prompt) for text in texts)
    assert chat.retry().text not in texts


def test_the_pool_holds_both_sorts_of_reply_and_other_strategies_only_write(bot):
    known = {pair.reply for pair in bot.checkpoint.examples}
    candidates = bot.reply("Shall we borrow it?", n_best=50).candidates
    assert {(one.source, one.text in known) for one in candidates} == {
        ("recalled", True),
        ("written", False),
    }
    without = Bot(replace(bot.checkpoint, memory={}, examples=[]))
    for strategy in ("greedy", "beam", "sample"):
        ours, theirs = (b.with_settings({"decoding.strategy": strategy}) for b in (bot, without))
        assert ours.reply("Shall we?") == theirs.reply("Shall we?")
        chat = ours.conversation()
        assert chat.reply("Shall we?").source == chat.retry().source == "written"


def test_a_reply_is_the_same_alone_in_a_batch_and_among_more_candidates(bot):
    prompts = ["my boat", "", "你好", ["Shall we?", "a \ud800 lamp"], "Shall we borrow it today?"]
    alone = [bot.reply(prompt).text for prompt in prompts]
    assert [reply.text for reply in bot.replies(prompts * 3, n_best=9)] == alone * 3


def test_recalled_replies_keep_to_the_length_asked_for(bot):
    short = bot.with_settings({"decoding.max_tokens": 7})
    texts = [one.text for one in short.reply("Shall we borrow it?", n_best=20).candidates]
    assert max(map(len, bot.model.tokenizer.vocabulary.encode(texts))) <= 8  # a space may part


def test_hits_at_1_uses_the_scores_that_chose_the_reply(bot, run, write_pairs):
    prompt = ["Have you seen the lamp of my boss?"]
    recalled = [one for one in bot.reply(prompt, 5).candidates if one.source == "recalled"]
    [scored] = bot.responder.preferences([prompt], [[one.text for one in recalled[::-1]]])
    assert [one.score for one in scored] == pytest.approx([c.score for c in recalled], abs=1e-3)
    rng = random.Random(1)
    asked = write_pairs("asked.csv", [talk(rng)[:2] for _ in range(60)])
    by_network = evaluate(run, asked, {"decoding.strategy": "beam"}).figures["hits_at_1"]
    assert evaluate(run, asked).figures["hits_at_1"] > by_network + 0.2


def test_the_memory_holds_no_held_out_pair(run):
    result = evaluate(run)
    assert result.pairs > 20 and result.trained_on == 0


def test_train_says_that_the_file_holds_the_text_and_a_setting_leaves_it_out(
    corpus, tmp_path, notes
):
    for keeps in (True, False):
        notes.text, settings = "", QUICK | {"data.keep_text": keeps, "embedder": "none"}
        folder = train(corpus, tmp_path / str(keeps), settings=settings, observer=notes).folder
        assert ("data.keep_text=false" in notes.text) == keeps
        for file in RunFolder(folder).models:
            assert (b"what a fine" in file.read_bytes()) == keeps
        assert Bot.load(folder).reply("Shall we?").source == ("recalled" if keeps else "written")
    with pytest.raises(UserError, match="keep_text"):
        train(corpus, tmp_path / "faq", settings={"kind": "answers", "data.keep_text": False})


@pytest.mark.parametrize(
    ("limit", "value", "most"),
    [
        ("MOST_PAIRS", 200, 200),
        ("MOST_CHARACTERS", 6000, 120),
        ("_WITHOUT", remembering._Effort(0, 1, 1000), 1500),
    ],
)
def test_the_memory_stays_within_its_size_and_its_time(
    corpus, tmp_path, monkeypatch, limit, value, most
):
    monkeypatch.setattr(remembering, limit, value)
    settings = QUICK | {"embedder": "none", "training.max_minutes": 5}
    bot = Bot.load(train(corpus, tmp_path, settings=settings).folder)
    assert most / 4 < len(bot.checkpoint.examples) <= most
    assert bot.reply("Have you seen the boat?").source == "recalled"


def test_fine_tuning_adds_to_the_memory_and_forgets_none_of_it(run, bot, write_pairs, tmp_path):
    more = write_pairs("more.csv", {"Where is the zeppelin moored?": "The zeppelin is at gate 9."})
    tuned = train(more, tmp_path / "b", start_from=run, settings={"training.max_steps": 2})
    tuned = Bot.load(tuned.folder)
    assert set(bot.checkpoint.examples) < set(tuned.checkpoint.examples)
    assert tuned.reply("Where is the zeppelin moored?").text == "The zeppelin is at gate 9."
    assert tuned.reply("have you seen my old kitten?").text.startswith("Yes, what a fine kitten")


def test_a_lesson_from_the_chat_beats_every_other_reply_after_training_again(corpus, tmp_path):
    settings, prompt = QUICK | {"embedder": "none"}, "Have you seen the soup of my aunt?"
    folder = RunFolder(train(corpus, tmp_path, settings=settings).folder)
    teach(Bot.load(folder.path), folder.best, [prompt], "Never.")
    train(corpus, tmp_path, settings=settings, overwrite=True)
    assert Bot(storage.load(folder.best)).reply(prompt.lower()).text == "Never."


def test_a_lesson_is_known_at_once_and_the_rest_of_the_memory_stays(run, bot, tmp_path):
    folder, prompt = RunFolder(shutil.copytree(run, tmp_path / "a")), "Where is my old kettle?"
    taught, is_saved = teach(Bot.load(folder.path), folder.best, [prompt], "On the stove.")
    others = [f"Shall we borrow it {day}?" for day in DAYS]
    assert is_saved
    for knowing in (taught, *map(Bot.load, folder.models)):
        assert knowing.reply(prompt).text == "On the stove."
        assert knowing.reply("so where is my old kettle now").text == "On the stove."
        assert list(map(str, knowing.replies(others))) == list(map(str, bot.replies(others)))
    assert evaluate(folder.path, folder.corrections).trained_on == 1
    assert train(output=folder.path, resume=True, settings={"training.max_steps": 9}).finished
    assert Bot.load(folder.last).reply(prompt).text == "On the stove."


def test_a_lesson_may_be_the_corpus_s_own_reply(run, bot, tmp_path):
    prompts = [pair.prompt for pair in bot.checkpoint.examples]
    lone = (pair for pair in bot.checkpoint.examples if prompts.count(pair.prompt) == 1)
    pair = next(pair for pair in lone if bot.reply(pair.context).text != pair.reply)
    model_file = shutil.copy(RunFolder(run).best, tmp_path / "talk.safetensors")
    teach(bot, model_file, pair.context, pair.reply)
    assert Bot.load(model_file).reply(pair.context).text == pair.reply


@pytest.mark.parametrize(("strategy", "says"), [("rank", "Learnt"), ("beam", "train --from")])
def test_the_chat_says_whether_a_lesson_needs_training(strategy, says, run, tmp_path):
    folder = RunFolder(shutil.copytree(run, tmp_path / "a"))
    talk = Bot.load(folder.path, {"decoding.strategy": strategy}).conversation()
    talk.reply("Shall we?")
    assert says in teach_reply(talk, folder.best, "Never.")


def test_a_lesson_outlasts_a_chain_of_fine_tuning(run, write_pairs, tmp_path):
    folder, prompt = RunFolder(shutil.copytree(run, tmp_path / "a")), "Shall we borrow it soon?"
    teach(Bot.load(folder.path), folder.best, [prompt], "Never.")
    brief = {"training.max_steps": 1}
    train(folder.corrections, tmp_path / "b", start_from=folder.path, settings=brief)
    more = write_pairs("more.csv", {f"Is {n} free?": f"{n + 1} is." for n in range(150)})
    train(more, tmp_path / "c", start_from=tmp_path / "b", settings=brief)
    assert [Bot.load(tmp_path / name).reply(prompt).text for name in "bc"] == ["Never."] * 2
    assert not RunFolder(tmp_path / "c").held_out_pairs.exists()  # the memory has them all
    assert train(output=tmp_path / "c", resume=True, settings={"training.max_steps": 2}).finished


def test_a_vague_prompt_gets_a_stock_reply_and_not_one_that_needs_a_story(write_pairs, tmp_path):
    pairs = [("OK.", f"My {person} sold the {thing}.") for person in PEOPLE[:2] for thing in THINGS]
    pairs += [("OK.", "Good."), *((f"I have the {thing}.", "Good.") for thing in THINGS)]
    settings = QUICK | {"embedder": "none"}
    bot = Bot.load(train(write_pairs("a.csv", pairs), tmp_path / "run", settings=settings).folder)
    assert bot.reply("ok").text == "Good."


def test_a_small_chat_is_not_learnt_by_heart_and_a_question_bot_points_the_way(tmp_path, notes):
    rng, chat = random.Random(1), tmp_path / "chat.txt"
    turns = [" ".join(rng.sample(THINGS + PEOPLE, 4)) for _ in range(300)]
    talks = (" __eou__ ".join([*turns[at : at + 6], "\n"]) for at in range(0, 300, 6))
    chat.write_text("".join(talks))
    train(chat, tmp_path / "auto", settings={"embedder": "none"}, observer=notes)
    assert "--set kind=conversation" in notes.text
    run = train(chat, tmp_path / "talk", settings={"kind": "conversation", "embedder": "none"})
    assert run.history[-1]["train_perplexity"] > 2
    replies = Bot.load(run.folder).replies(" ".join(rng.sample(THINGS, 3)) for _ in range(20))
    assert sum(reply.text in turns for reply in replies) >= 18
