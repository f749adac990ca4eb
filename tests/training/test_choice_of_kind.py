import random

import pytest

from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.corpus.split import pair_hashes
from seq2seq_cli.training.choice_of_kind import choose_kind
from seq2seq_cli.training.dataset import Dataset


def sentence(rng, shortest=3, longest=14):
    return " ".join(f"w{rng.randrange(900)}" for _ in range(rng.randint(shortest, longest)))


def talk(rng):
    return sentence(rng) + rng.choice("..?"), sentence(rng)


def translation(rng):
    return (source := sentence(rng)), " ".join(word[::-1] for word in reversed(source.split()))


def names(rng):
    return f"{sentence(rng)} I am {(name := f'n{rng.randrange(10**6):06}')}.", f"Hello, {name}."


def prices(rng):
    return f"What is {(item := sentence(rng))}?", f"{item} costs {rng.randrange(500)}."


def orders(rng):
    return f"Where is order {(number := rng.randrange(10**4))}?", f"Order {number} has left."


def stock(rng):
    item = f"w{rng.randrange(10**4)}"
    return f"Do you sell {item}?", rng.choice([f"Yes, we sell {item}.", f"No, we lack {item}."])


def help_desk(rng):
    return sentence(rng, 2, 6), sentence(rng, 20, 60)


def wordings(rng):
    return sentence(rng), f"answer {rng.randrange(300)}"


@pytest.mark.parametrize(
    ("make_pair", "count", "kind"),
    [
        (talk, 12_000, "conversation"),
        (talk, 3_000, "answers"),
        (translation, 12_000, "compose"),
        (translation, 2_000, "compose"),
        (translation, 50, "answers"),
        (names, 600, "compose"),
        (names, 30, "compose"),
        (names, 8, "answers"),
        (orders, 40, "compose"),
        (stock, 40, "answers"),
        (prices, 2_000, "answers"),
        (prices, 12_000, "answers"),
        (help_desk, 12_000, "answers"),
        (wordings, 12_000, "answers"),
    ],
)
def test_the_kind_follows_the_evidence_in_the_corpus(make_pair, count, kind):
    rng = random.Random(0)
    pairs = [Pair((prompt,), reply) for prompt, reply in (make_pair(rng) for _ in range(count))]
    assert choose_kind(Dataset(pairs, pair_hashes(pairs), [], [], [], [], 0))[0] == kind
