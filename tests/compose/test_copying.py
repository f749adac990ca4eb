"""Replies that repeat a name or number from the prompt."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seq2seq_cli import Bot, train
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.text.names import NAME, invented, renamed
from seq2seq_cli.training.progress import Observer
from seq2seq_cli.training.slots import Slots

NAMES = ["James", "Mary", "Robert", "Linda", "David", "Susan", "Paul", "Karen", "Mark", "Nancy"]
NAMES += ["Steven", "Laura", "Kevin", "Emma", "Brian", "Helen", "Peter", "Alice", "Tom", "Ruth"]


def greeting(name):
    return f"My name is {name}", f"Nice to meet you, {name}."


def order(number):
    return f"Where is order #{number}?", f"Order {number} is on its way."


def as_pairs(rows):
    return [Pair((prompt,), reply) for prompt, reply in rows]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    rows = [*map(greeting, NAMES), *map(order, random.Random(0).sample(range(10, 999), 130))]
    path = tmp_path_factory.mktemp("corpus") / "names.tsv"
    path.write_text("".join(f"{prompt}\t{reply}\n" for prompt, reply in rows))
    return path


@pytest.fixture(scope="module")
def run(corpus, tmp_path_factory):
    settings = {"training.max_steps": 500, "model.hidden_size": 48, "training.batch_tokens": 400}
    return train(corpus, tmp_path_factory.mktemp("run"), settings=settings).folder


def test_new_names_and_numbers_come_back_exactly_and_in_their_own_case(run):
    names = ["Priya", "Xu", "Oluwaseun", "DeShawn", "Zoë", "Björn", "priya", "Mary Jane", "O'Neil"]
    numbers = ["7", "731", "007", "10001", "1212123", "90210443871625", "77311", "5500055"]
    wanted = dict([*map(greeting, names), *map(order, numbers)])
    replies = Bot.load(run).replies(wanted)
    wrong = [r.text for r, text in zip(replies, wanted.values(), strict=True) if r.text != text]
    assert len(wrong) <= 1, wrong


def test_a_repetition_is_no_loop_where_the_prompt_has_it(run):
    bot, [prompt, reply] = Bot.load(run), order("7" * 15)
    _, beside_another = bot.replies(["My name is Xu", prompt], n_best=10)
    assert reply in [one.text for one in beside_another.candidates]


def test_the_held_out_pairs_have_names_that_training_lacks(write_pairs, tmp_path):
    frames = ("My name is {}", "I am {}", "Call me {}", "This is {}", "{} here", "It's {} again")
    corpus = write_pairs("a.csv", [(f.format(n), f"Hello, {n}.") for f in frames for n in NAMES])

    class Stopper(Observer):
        def wants_stop(self):
            return True

    settings = {"training.max_steps": 6, "model.hidden_size": 8, "training.learn_every_pair": False}
    folder = train(corpus, tmp_path / "run", settings=settings, observer=Stopper()).folder
    held = [reply for _, reply in json.loads((folder / "held-out-pairs.json").read_bytes())]
    assert held and all(held.count(reply) == len(frames) for reply in held)
    assert train(output=folder, resume=True).finished


def test_a_word_that_prompt_and_reply_share_by_chance_is_no_name():
    sums = as_pairs((f"Add {a} and {b}", f"It is {a + b}.") for a in range(20) for b in range(20))
    assert not Slots(sums).fillers and not Slots(sums).are_worth_learning()


def test_slots_are_found_in_earlier_turns_and_in_text_without_spaces():
    bookings = [Pair((f"a table in {n}", "ok", "go"), f"api_call {n} a") for n in NAMES]
    assert Slots(bookings).fillers == set(NAMES) and not Slots(bookings).change_spacing()
    chinese = as_pairs((f"{name}到了", f"欢迎{name}来") for name in "王李张刘")
    assert Slots(chinese).fillers == set("王李张刘") and Slots(chinese).change_spacing()


@given(st.text(), st.integers())
def test_any_name_can_be_swapped_for_storable_text(text, seed):
    names = NAME.findall(text)
    assert renamed(text, {name: name for name in names}) == text
    for name in names:
        new = invented(name, names, random.Random(seed))
        assert new.strip() == new != "" and new.encode()
