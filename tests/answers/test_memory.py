"""The memory's scores, and what training learns from them."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seq2seq_cli import Bot, evaluate, train
from seq2seq_cli.bot.memory import Memory
from seq2seq_cli.bot.topics import Topics
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.files import BUNDLE
from seq2seq_cli.text.normalize import question_key
from seq2seq_cli.text.word_index import WordIndex
from seq2seq_cli.training.recipes.declining import enough_evidence

SENTENCES = st.lists(st.text("abc 1.你?", min_size=1).filter(str.strip), min_size=1, max_size=8)


@given(SENTENCES)
def test_spelling_similarity_is_a_cosine_and_its_sketch_is_close(texts):
    index = WordIndex(texts)
    exact = np.stack([index.similarities(text) for text in texts])
    assert exact == pytest.approx(exact.T, abs=1e-5) and exact.diagonal() == pytest.approx(1)
    assert index.among(range(len(texts))) == pytest.approx(exact, abs=0.25)


def test_a_rare_word_counts_for_more_than_a_common_one():
    to_common, *_, to_rare = WordIndex(
        ["card gone", "card fees", "card type", "loan rate"]
    ).similarities("card loan")
    assert to_rare > 1.5 * to_common > 0


def test_scores_are_those_of_kernel_ridge_regression():
    pairs = [Pair((q,), a) for q, a in [("red sky", "X"), ("red sea", "X"), ("blue sea", "Y")]]
    memory = Memory.build(Topics(pairs), None)
    among = np.stack([memory.words.similarities(text) for text in memory.topics.texts])
    weights = np.linalg.solve(
        np.expm1(2.5 * among) / np.expm1(2.5) + 0.2 * np.eye(5),
        np.expm1(2.5 * memory.words.similarities("blue sky")) / np.expm1(2.5),
    )
    [matches] = memory.search(["blue sky"])
    scores = {match.topic: match.score for match in matches}
    assert [scores[0], scores[1]] == pytest.approx(weights @ np.eye(2)[[0, 0, 1, 0, 1]], abs=0.01)


@pytest.mark.parametrize(
    ("one", "other", "are_alike"),
    [
        ("What's the  PRICE?", "whats the price", True),
        ("Is 15mg safe", "is 15 mg safe?", True),
        ("ＡＢＣ１２？", "abc12", True),
        ("COVID-19", "covid 19", True),
        ("1.5 mg", "15 mg", False),
        (".5 mg", "5 mg", False),
        ("at -5", "at 5", False),
        ("1 5", "15", False),
        ("C++", "C#", False),
    ],
)
def test_only_case_spacing_and_punctuation_are_ignored_in_a_question(one, other, are_alike):
    assert (question_key(one) == question_key(other)) == are_alike


def topics_with(wordings, rng):
    """Each topic has six words of its own, and a wording is four of them."""
    words = [["".join(rng.choices("abcdefghijklmnop", k=6)) for _ in range(6)] for _ in range(20)]
    pairs = [
        Pair((" ".join(rng.sample(own, 4)),), f"Answer {at}.")
        for at, own in enumerate(words)
        for _ in range(wordings)
    ]
    return words, pairs


def test_more_wordings_let_it_ask_for_more_evidence():
    one, many = (topics_with(count, random.Random(0))[1] for count in (1, 10))
    kin = [
        Pair((f"{a.prompt} {b.prompt}",), f"Both {at}.")
        for at, (a, b) in enumerate(zip(many, many[::-1], strict=True))
    ]
    low, high = (
        enough_evidence(Memory.build(Topics(pairs), None)) for pairs in (one, many + kin[::10])
    )
    assert low == 0.1 and high > 0.2


def test_the_learnt_threshold_keeps_new_wordings_and_declines_other_subjects(question_bot):
    rng = random.Random(0)
    words, pairs = topics_with(5, rng)
    bot = Bot.load(question_bot([(pair.prompt, pair.reply) for pair in pairs]))
    new = bot.replies(" ".join(rng.sample(own, 3)) for own in words)
    assert [reply.text for reply in new] == [f"Answer {at}." for at in range(20)]
    others = bot.replies(pair.prompt for pair in topics_with(1, rng)[1])
    assert all(reply.is_fallback for reply in others)


def test_the_network_earns_a_weight_only_where_it_helps(question_bot, write_pairs):
    """Here only the order of two words tells the answer, and spelling hardly shows that."""
    rng = random.Random(0)

    def ordered(count):
        for _ in range(count):
            first, last = rng.sample(["up", "down"], 2)
            noise = [f"w{rng.randrange(30)}" for _ in range(4)]
            yield " ".join([*noise[:1], first, *noise[1:3], last, *noise[3:]]), f"{first}!"

    pairs, unseen = list(ordered(400)), write_pairs("unseen.csv", ordered(100))
    settings = {"model.hidden_size": 32, "training.adversarial": 0, "training.prompt_noise": 0}
    trained = question_bot(pairs, "trained", settings | {"training.max_steps": 150})
    untrained = question_bot(pairs, "untrained")
    weights = [Bot.load(run).checkpoint.learnt.network_weight for run in (trained, untrained)]
    best = [evaluate(run, unseen).figures["best_right"] for run in (trained, untrained)]
    assert weights[0] > 0 == weights[1] and best[0] > 0.9 > 0.75 > best[1]
    own = evaluate(trained)
    assert own.left_out and (own.pairs, own.trained_on) == (32, 0)


def test_train_speaks_plainly_and_leaves_the_details_to_verbose(seq2seq):
    command = ["train", "--data", BUNDLE / "data/faq-sample.csv", "--set=training.max_steps=2"]
    plain, verbose = (
        seq2seq(*command, "--overwrite", *flag).stderr for flag in ([], ["--verbose"])
    )
    for said in ("this is a question bot", "could not be downloaded", "% right", "would help most"):
        assert said in plain
    for detail in ("perplexity", "hidden_size"):
        assert detail in verbose and detail not in plain
    assert "%|" not in verbose


def test_with_one_wording_each_it_claims_no_figure_and_names_lookalikes(question_bot, notes):
    ask = "How do I cancel the standing order that I set up last "
    run = question_bot(
        {f"{ask}May?": "A.", f"{ask}day?": "B.", "Who are you?": "C."}, observer=notes
    )
    assert "%" not in notes.text and "evaluate --data" in notes.text
    assert "easily confused: 1" in notes.text and "Who are you" not in notes.text
    assert "NOT held out" in evaluate(run).standing


@pytest.mark.parametrize("greetings", [{}, {"Hello": "Hi!"}])
def test_train_says_when_the_bot_would_decline_a_greeting(greetings, question_bot, notes):
    question_bot({"When do you open?": "At nine.", "Any cake?": "No."} | greetings, observer=notes)
    assert ("It declines “Hello”" in notes.text) == (not greetings)


def test_votes_do_not_depend_on_how_many_prompts_are_asked_at_once(question_bot):
    bot = Bot.load(question_bot({f"Is room {n} free?": f"Answer {n}." for n in range(9)}))
    contexts = [(f"room {n} " * (1 + n % 5),) for n in range(150)]
    found = bot.model.memory.search([prompt for (prompt,) in contexts])
    alone = [bot.responder.votes([one], [own])[0] for one, own in zip(contexts, found, strict=True)]
    assert bot.responder.votes(contexts, found) == [pytest.approx(one, 1e-3) for one in alone]


def test_a_stopped_question_bot_knows_every_pair(tmp_path, notes):
    notes.wants_stop = lambda: True
    corpus = BUNDLE / "data/faq-sample.csv"
    run = train(corpus, tmp_path, settings={"embedder": "none"}, observer=notes)
    assert not run.finished and evaluate(run.folder, corpus).figures["right"] == 1
