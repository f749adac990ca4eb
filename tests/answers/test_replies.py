"""A question bot gives a taught answer or its fallback, and nothing else."""

import json
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seq2seq_cli import Bot, train
from seq2seq_cli.checkpoint import storage
from seq2seq_cli.files import BUNDLE
from seq2seq_cli.text.language import FALLBACKS

FAQ = {
    "When are you open?": "From nine to five.",
    "How much is a ticket?": "Twelve euros , or 9 . 50 for students .",
    "Where can I park?": "Behind the hall.\n\n- Cars: level 1\n- Bicycles: by the door",
    "May I bring my dog?": "Only guide dogs. " * 400 + "Sorry!",
    "Do you have wifi?": "=Yes 🙂",
}
DOSES = {
    "Is 1.5 mg safe?": "Yes, that is the usual dose.",
    "Is 15 mg safe?": "No. Call a doctor.",
    "Can it be kept at -5 degrees?": "No, it freezes.",
    "Can it be kept at 5 degrees?": "Yes, for a year.",
}


@pytest.fixture(scope="module")
def bot(tiny_embedder, tmp_path_factory):
    corpus = tmp_path_factory.mktemp("faq") / "faq.json"
    corpus.write_text(json.dumps([{"question": q, "answer": a} for q, a in FAQ.items()]))
    return Bot.load(
        train(corpus, corpus.parent / "run", settings={"embedder": str(tiny_embedder)}).folder
    )


decodings = st.fixed_dictionaries(
    {
        "decoding.strategy": st.sampled_from(["auto", "greedy", "beam", "sample", "rank"]),
        "decoding.min_tokens": st.integers(1, 4),
        "decoding.max_tokens": st.integers(1, 4),
        "decoding.fallback_threshold": st.sampled_from([None, 0, 1]),
    }
)


@given(st.text(), decodings)
def test_any_prompt_under_any_decoding_gets_a_taught_answer_or_the_fallback(bot, prompt, decoding):
    reply = bot.with_settings(decoding).reply(prompt, n_best=9)
    assert sorted(one.text for one in reply.candidates) == sorted(FAQ.values())
    assert reply.text == (FALLBACKS["en"] if reply.is_fallback else reply.candidates[0].text)
    assert 0 <= reply.confidence <= 1
    assert not (reply.is_fallback and decoding["decoding.fallback_threshold"] == 0)


@given(st.sampled_from(list(FAQ)), st.sampled_from([str, str.upper, lambda q: q[:-1]]), decodings)
def test_a_taught_question_always_gets_its_answer(bot, question, retyped, decoding):
    reply = bot.with_settings(decoding).reply(retyped(question))
    assert (reply.text, reply.question, reply.confidence) == (FAQ[question], question, 1)


@pytest.mark.parametrize("kind", ["answers", "compose"])
def test_a_least_length_neither_declines_whole_answers_nor_glues_them(kind, question_bot):
    colours = ("red", "green", "blue")
    pairs = {f"{colour} {n}": f"It is {colour}." for colour in colours for n in range(3)}
    steps = {"training.max_steps": 1 if kind == "answers" else 80}
    run = question_bot(pairs, settings=steps | {"kind": kind, "model.hidden_size": 32})
    for least, fallback in [(1, "Eh?"), (2, "Eh?"), (3, None)]:
        bot = Bot.load(run, {"decoding.min_tokens": least, "decoding.fallback": fallback})
        assert [reply.text for reply in bot.replies(pairs)] == list(pairs.values())


def test_the_embedder_finds_a_question_that_shares_no_word(bot, question_bot):
    asked = {"puppy": "May I bring my dog?", "internet": "Do you have wifi?"}
    assert [reply.question for reply in bot.replies(asked)] == list(asked.values())
    assert not any(reply.is_fallback for reply in bot.replies(asked))
    assert all(reply.is_fallback for reply in Bot.load(question_bot(FAQ)).replies(asked))


def test_an_answers_own_words_lead_to_it(bot):
    assert bot.reply("bicycles").candidates[0].question == "Where can I park?"


def test_a_reply_does_not_depend_on_its_batch_or_on_how_many_are_asked_for(bot):
    prompts = ["puppy", "opening time", "a fee for the car", "qqq"] * 70
    alone = [bot.reply(prompt).candidates[0] for prompt in prompts[:4]]
    assert [reply.candidates[0] for reply in bot.replies(prompts, n_best=4)] == alone * 70


@pytest.mark.parametrize("has_embedder", [False, True])
def test_a_bot_of_one_pair_still_declines(has_embedder, question_bot, tiny_embedder):
    settings = {"embedder": str(tiny_embedder)} if has_embedder else {}
    bot = Bot.load(question_bot({"When are you open?": "At nine."}, settings=settings))
    replies = bot.replies(["XYZ", "when do you open"])
    assert [reply.text for reply in replies] == [FALLBACKS["en"], "At nine."]
    assert replies[0].suggestions == []


def test_near_twins_stay_apart_and_an_untaught_number_is_declined_with_suggestions(question_bot):
    bot = Bot.load(question_bot(DOSES))
    for question, answer in DOSES.items():
        assert bot.reply(question).text == bot.reply(f"so, {question} thanks").text == answer
    reply = bot.reply("Is 150 mg safe?")
    assert reply.is_fallback and set(reply.suggestions) == set(list(DOSES)[:2])


def test_a_taught_question_with_another_number_is_declined_unless_any_number_will_do(question_bot):
    orders = {f"Where is order {number}?": "On its way." for number in (17, 204, 3391)}
    bot = Bot.load(question_bot(orders | {"Is 15 mg safe?": "Yes."}))
    dose, order = bot.replies(["Is 150 mg safe?", "Where is order 88?"])
    assert dose.is_fallback and order.text == "On its way."


def test_a_long_prompt_keeps_its_end(bot):
    reply = bot.reply("When are you open? " * 100 + "And a puppy, or another pet? " * 25)
    assert reply.prompt_was_cut and reply.question == "May I bring my dog?"


def test_a_new_wording_of_a_question_with_very_many_answers_is_declined(question_bot):
    bot = Bot.load(question_bot([("What is my name?", f"Name {n}.") for n in "abcdefghijklmnop"]))
    assert bot.reply("so what is my name").is_fallback


def test_every_one_of_very_many_answers_is_found(question_bot):
    rng = random.Random(0)
    names = ["".join(rng.choices("abcdefghijklmnop", k=9)) for _ in range(5100)]
    wordings = ("Where is {}?", "{} please", "I need {}")  # enough for a token an answer
    pairs = {one.format(n): f"Shelf {at}." for at, n in enumerate(names) for one in wordings}
    bot = Bot.load(question_bot(pairs))
    assert len(bot.checkpoint.tokenizer.vocabulary.whole_replies) == 5100
    replies = bot.replies(f"where do I find {name}" for name in names[-50:])
    assert [reply.text for reply in replies] == [f"Shelf {at}." for at in range(5050, 5100)]


def test_the_fallback_is_the_settings_else_the_files_else_in_the_corpuss_language(
    question_bot, tmp_path
):
    settings = {"embedder": "none", "training.max_steps": 1}
    intents = [
        {"patterns": ["When do you open?"], "responses": ["At nine."]},
        {"patterns": [], "responses": ["Come again?"]},
    ]
    (tmp_path / "a.json").write_text(json.dumps({"intents": intents}))
    run = train(tmp_path / "a.json", tmp_path / "a", settings=settings).folder
    assert Bot.load(run).reply("XYZ").text == "Come again?"
    assert Bot.load(run, {"decoding.fallback": "Eh?"}).reply("XYZ").text == "Eh?"
    run = train(BUNDLE / "data/chinese-sample.txt", tmp_path / "zh", settings=settings).folder
    assert Bot.load(run).reply("XYZ").text == FALLBACKS["zh"]
    german = {
        "Wann hat das Schwimmbad am Wochenende geöffnet?": "Von neun bis fünf.",
        "Wie viel kostet eine Eintrittskarte für Kinder?": "Drei Euro.",
    }
    assert Bot.load(question_bot(german)).reply("XYZ").text == FALLBACKS["de"]


def test_variants_are_sure_and_retry_gives_the_others(question_bot, notes):
    jokes = [(prompt, f"Joke {n}.") for prompt in ("a joke", "amuse me") for n in range(3)]
    talk = Bot.load(question_bot([*jokes, *FAQ.items()], observer=notes)).conversation()
    assert talk.reply("a joke").confidence == 1 and "disagree" not in notes.text
    assert [talk.last_reply.text, talk.retry().text, talk.retry().text] == [j for _, j in jokes[:3]]


@pytest.mark.parametrize("kind", ["answers", "compose"])
def test_retry_finds_more_answers_than_the_beam_is_wide(kind, question_bot):
    pairs = {f"{letter} {n}": f"Answer {letter}." for letter in "abcdefgh" for n in range(3)}
    steps = {"training.max_steps": 1 if kind == "answers" else 80}
    run = question_bot(pairs, settings=steps | {"kind": kind, "model.hidden_size": 32})
    talk = Bot.load(run, {"decoding.beam_size": 2, "decoding.fallback_threshold": 0}).conversation()
    assert len({talk.reply("a 1").text, *(talk.retry().text for _ in range(5))}) == 6


def test_contradicting_answers_are_named_and_never_given_as_sure(question_bot, notes):
    names = [("What is my name?", f"Your name is {name}.") for name in ("Ada", "Bo", "Cy", "Di")]
    reply = Bot.load(question_bot(names, observer=notes)).reply("what is my name")
    assert (reply.text, reply.confidence) == ("Your name is Ada.", 0.25)
    assert "“What is my name?” has “Your name is Ada.” and “Your name is Bo.”" in notes.text


def test_earlier_turns_choose_among_a_questions_answers(tmp_path, notes):
    talks = [
        ("some tea", "Hot?", "yes please", "Hot tea."),
        ("some milk", "Hot?", "yes please", "Hot milk."),
    ]
    (corpus := tmp_path / "a.txt").write_text(
        "".join(" __eou__ ".join(t) + " __eou__\n" for t in talks)
    )
    settings = {"embedder": "none", "training.max_steps": 1}
    train(corpus, tmp_path / "one", settings=settings, observer=notes)
    assert "data.context_turns=3" in notes.text
    bot = Bot.load(
        train(corpus, tmp_path / "three", settings=settings | {"data.context_turns": 3}).folder
    )
    for *turns, wanted in talks:
        assert bot.reply(turns).text == bot.reply([*turns[:2], "oh yes please"]).text == wanted


@pytest.mark.parametrize("kind", ["answers", "compose"])
def test_a_bot_that_never_saw_earlier_turns_does_not_read_them(kind, question_bot):
    bot = Bot.load(question_bot(DOSES, settings={"kind": kind, "data.context_turns": 3}))
    assert bot.reply(["hello", "hi", "is it safe"]) == bot.reply("is it safe")


def test_the_decoder_has_a_say_only_by_its_weight_and_not_over_what_it_never_learnt(question_bot):
    pairs = [(f"{word} {n}", word.title()) for word in ("red", "green") for n in range(3)]
    checkpoint = storage.load(question_bot(pairs) / "best.safetensors")
    checkpoint.weights["decoder.out.bias"][
        checkpoint.tokenizer.vocabulary.whole_replies["Green"]
    ] = 50
    trusting = replace(
        checkpoint, learnt=checkpoint.learnt.model_copy(update={"network_weight": 0.9})
    )
    assert [Bot(one).reply("redd").candidates[0].text for one in (checkpoint, trusting)] == [
        "Red",
        "Green",
    ]
    examples = [
        pair._replace(reply=pair.reply.replace("Red", "Ruby")) for pair in checkpoint.examples
    ]
    assert Bot(Bot(trusting).model.remembering(examples)).reply("redd").text == "Ruby"


def test_the_command_shows_the_nearest_question_and_a_near_misss_suggestions(seq2seq, question_bot):
    command = ["chat", "--checkpoint", question_bot(DOSES)]
    lines = seq2seq(
        *command, "--json", "--n-best", 2, stdin="is 15 mg ok\nIs 150 mg safe?\n"
    ).stdout
    answer, decline = map(json.loads, lines.splitlines())
    assert answer["question"] == answer["candidates"][0]["question"] == "Is 15 mg safe?"
    assert decline["fallback"] and decline["candidates"][0]["reply"] in DOSES.values()
    assert "Is 1.5 mg safe?" in decline["suggestions"] and not answer["suggestions"]
    shown = seq2seq(*command, "Is 150 mg safe?")
    assert shown.stdout == FALLBACKS["en"] + "\n" and "  Is 1.5 mg safe?" in shown.stderr
