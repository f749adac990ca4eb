import itertools
from dataclasses import replace
from typing import NamedTuple
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seq2seq_cli.search.beam import beam_search
from seq2seq_cli.search.loops import taught_repeats
from seq2seq_cli.search.protocol import Hypothesis
from seq2seq_cli.search.ranking import rank_by_information
from seq2seq_cli.search.rules import Draft, Rules
from seq2seq_cli.search.sampling import greedy_search, sample
from seq2seq_cli.search.utf8 import TEXT, Utf8Machine
from seq2seq_cli.text.special import END, SPECIAL_IDS, START

WORDS = [b""] * 4 + [b" a", b" b", b" c"]
A, B, C = 4, 5, 6
BYTES = [b""] * 4 + [bytes([value]) for value in range(256)]
seeds = st.integers(0, 10_000)


class Table(NamedTuple):
    """A fake model: log p(next) by prompt, step and last token."""

    log_probs: np.ndarray
    prompts: np.ndarray
    time: int = 0

    def step(self, last_ids):
        steps = self.log_probs.shape[1]
        row = self.log_probs[self.prompts, self.time % steps, last_ids]
        return row, self._replace(time=self.time + 1)

    def select(self, parent_rows):
        assert (self.prompts[parent_rows] == self.prompts[parent_rows[:, :1]]).all()
        return self._replace(prompts=self.prompts[parent_rows.ravel()])

    def forced(self, prompt, ids):
        steps = enumerate(itertools.pairwise([START, *ids]))
        return sum(
            self.log_probs[prompt, at % self.log_probs.shape[1], a, b] for at, (a, b) in steps
        )


def table(logits):
    log_probs = logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)
    return Table(log_probs.astype(np.float32), np.arange(len(logits)))


def random_table(seed, pieces=WORDS, prompts=3):
    return table(2 * np.random.default_rng(seed).normal(size=(prompts, 3, *[len(pieces)] * 2)))


def lover_of(following, pieces=WORDS):
    """A model that is sure of `following[last]`, and would otherwise end."""
    logits = np.zeros((1, 1, len(pieces), len(pieces)))
    logits[..., END] = 5
    for last, token in following.items():
        logits[..., last, token] = 20
    return table(logits)


def rules(pieces=WORDS, max_tokens=8, taught=None, **more):
    return Rules(pieces, Utf8Machine(pieces), taught or {}, max_tokens, **more)


def draws(seed, samples=4, prompts=3):
    return np.random.default_rng(seed).random((prompts, samples, 40))


def every_strategy(model, given_rules, seed):
    return [
        greedy_search(model, 3, given_rules),
        beam_search(model, 3, given_rules, 3, n_best=3),
        beam_search(model, 3, given_rules, 12, n_best=2, length_penalty=1),
        sample(model, draws(seed), given_rules, 1.5, 0, 1.0),
    ]


def ids_of(found):
    return [[hypothesis.ids for hypothesis in hypotheses] for hypotheses in found]


@given(seeds, st.sampled_from([0, 0.6, 1]))
def test_a_beam_of_one_equals_greedy(seed, penalty):
    model = random_table(seed)
    beam = beam_search(model, 3, rules(), 1, length_penalty=penalty)
    assert ids_of(beam) == ids_of(greedy_search(model, 3, rules()))


@given(seeds, st.sampled_from([0, 1]))
def test_a_wide_beam_equals_exhaustive_search(seed, penalty):
    model = random_table(seed)
    replies = [(*ids, END) for n in range(1, 5) for ids in itertools.product([A, B, C], repeat=n)]
    anything_goes = rules(max_tokens=4, taught={(A,): 4, (B,): 4, (C,): 4})
    for prompt, found in enumerate(beam_search(model, 3, anything_goes, 500, 5, penalty)):
        scores = sorted(model.forced(prompt, ids) / len(ids) ** penalty for ids in replies)
        assert [one.score for one in found] == pytest.approx(scores[:-6:-1], abs=1e-4)


@given(seeds, st.sampled_from([0, 1]))
def test_asking_for_more_replies_keeps_the_best(seed, penalty):
    model = random_table(seed)
    one, many = (beam_search(model, 3, rules(), 3, n, penalty) for n in (1, 6))
    assert ids_of(one) == [ids[:1] for ids in ids_of(many)]


@given(seeds)
def test_search_scores_equal_forced_scores(seed):
    model = random_table(seed)
    for found in every_strategy(model, rules(), seed):
        for prompt, hypotheses in enumerate(found):
            for one in hypotheses:
                assert one.log_prob == pytest.approx(model.forced(prompt, one.ids), abs=1e-4)


@given(seeds)
def test_batch_neighbours_change_nothing(seed):
    model = random_table(seed)
    alone = model._replace(prompts=np.array([1]))
    assert beam_search(model, 3, rules(), 3, 2)[1:2] == beam_search(alone, 1, rules(), 3, 2)
    together = sample(model, draws(seed), rules(), 1, 0, 0.9)
    assert together[1:2] == sample(alone, draws(seed)[1:2], rules(), 1, 0, 0.9)


@given(seeds, st.integers(1, 9))
def test_no_reply_is_empty_or_holds_a_special_token_or_a_broken_character(seed, max_tokens):
    for found in every_strategy(random_table(seed, BYTES), rules(BYTES, max_tokens), seed):
        for ids in itertools.chain(*ids_of(found)):
            assert ids[-1] == END and len(ids) <= max_tokens + 1
            assert not set(ids[:-1]) & set(SPECIAL_IDS)
            assert b"".join(BYTES[token] for token in ids).decode().strip()


@given(st.characters(codec="utf-8", min_codepoint=0x80))
def test_every_character_can_be_spelt(character):
    ids = [4 + byte for byte in character.encode()]
    logits = np.zeros((1, len(ids) + 1, len(BYTES), len(BYTES)))
    for at, token in enumerate([*ids, END]):
        logits[0, at, :, token] = 9
    assert ids_of(greedy_search(table(logits), 1, rules(BYTES))) == [[(*ids, END)]]


@pytest.mark.parametrize(
    ("following", "taught", "reply"),
    [
        ({START: A, A: A}, [], [A, A]),
        ({START: A, A: B, B: A}, [], [A, B, A, B, A]),
        ({START: A, A: A}, [A] * 5, [A] * 5),
        ({START: A, A: A}, [B] * 5, [A, A]),
        ({START: B, A: B, B: A}, [A, B] * 3, [B, A, B, A, B, A, B]),
    ],
)
def test_repetition_ends_unless_it_was_taught(following, taught, reply):
    repeats = taught_repeats(np.array([*taught, END, C, END], np.int32))
    found = greedy_search(lover_of(following), 1, rules(max_tokens=30, taught=repeats))
    assert ids_of(found) == [[(*reply, END)]]


@given(seeds, st.integers(2, 3))
def test_blocked_ngrams_never_repeat_and_short_replies_never_end(seed, n):
    strict = rules(max_tokens=12, min_tokens=3, no_repeat_ngram=n)
    for found in every_strategy(random_table(seed), strict, seed):
        for ids in itertools.chain(*ids_of(found)):
            ngrams = [ids[at : at + n] for at in range(len(ids) - n + 1)]
            assert len(ngrams) == len(set(ngrams)) and len(ids) > 3


@pytest.mark.parametrize(
    ("temperature", "k", "top_p", "wanted"),
    [
        (1, 0, 1, [0.6, 0.3, 0.1]),
        (0.5, 0, 1, [36 / 46, 9 / 46, 1 / 46]),
        (1, 2, 1, [2 / 3, 1 / 3, 0]),
        (1, 0, 0.7, [2 / 3, 1 / 3, 0]),
        (1, 0, 0.5, [1, 0, 0]),
    ],
)
def test_samples_follow_the_shaped_distribution(temperature, k, top_p, wanted):
    model = table(np.log(np.tile([1e-9] * 4 + [0.6, 0.3, 0.1], (1, 1, 7, 1))))
    [found] = sample(model, draws(0, 4000, 1), rules(max_tokens=1), temperature, k, top_p)
    shares = np.bincount([one.ids[0] - A for one in found], minlength=3) / len(found)
    assert shares == pytest.approx(wanted, abs=0.025)


def test_ranking_prefers_the_specific_reply_but_never_to_a_taught_one():
    dull, apt, taught = (Hypothesis((t, END), p, 0) for t, p in [(A, -3), (B, -4), (C, -0.1)])
    priors = {dull.ids: -3, apt.ids: -20, taught.ids: -1}
    ranked = rank_by_information([dull, apt, taught], priors, 0.5)
    assert [one.ids for one in ranked] == [taught.ids, apt.ids, dull.ids]
    assert rank_by_information([apt, dull], priors, 0)[0].ids == dull.ids


def test_the_length_bonus_breaks_a_tie_towards_the_fuller_reply():
    short, full = Hypothesis((A, END), -2, 0), Hypothesis((A, B, C, END), -4, 0)
    priors = {short.ids: -2, full.ids: -4}
    assert rank_by_information([short, full], priors, 0.5, length_bonus=0.5)[0].ids == full.ids


def test_a_whole_reply_is_long_enough_and_is_never_glued_to_another():
    rules = Rules(WORDS, Utf8Machine(WORDS), {}, max_tokens=9, min_tokens=3, whole_replies=2)
    [[best]] = greedy_search(lover_of({START: B, B: C, C: A}), 1, rules)
    assert best.ids == (B, END)
    [[best]] = greedy_search(lover_of({START: A, A: B}), 1, replace(rules, min_tokens=1))
    assert best.ids == (A, END)


def test_the_work_of_barring_loops_does_not_grow_with_a_replys_length(monkeypatch):
    def checks(length):
        monkeypatch.setattr(
            "seq2seq_cli.search.rules.closes_loop", check := Mock(return_value=False)
        )
        ids = (A, B, C) * (length // 3)
        rules = Rules(WORDS, Utf8Machine(WORDS), {}, max_tokens=8192)
        rules.apply(np.zeros((1, len(WORDS)), np.float32), [Draft(ids, 0, TEXT)])
        return check.call_count

    assert 0 < checks(900) == checks(6000)
