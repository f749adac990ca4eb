import random
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from seq2seq_cli.text.display import one_line, shortened
from seq2seq_cli.text.noise import mistyped
from seq2seq_cli.text.normalize import gist, words
from seq2seq_cli.text.segmenters import learn_segmenter, load_segmenter
from seq2seq_cli.text.spacing import has_spaced_punctuation, natural
from seq2seq_cli.text.special import END, SPECIAL_IDS, TURN, UNKNOWN
from seq2seq_cli.text.tokenizer import PromptForm, Tokenizer
from seq2seq_cli.text.vocabulary import Vocabulary


def learn(kind, corpus, size):
    """A vocabulary as it comes back from a checkpoint."""
    return Vocabulary(load_segmenter(kind, learn_segmenter(kind, corpus, size).to_bytes()))


CORPUS = ["Hello there, 42 times!", "你好，朋友？", "a </s> b <unk> <0x41>", "x▁y\tz"]
SUBWORDS = learn("subword", CORPUS * 3, 400)
texts = st.text(st.characters(codec="utf-8"))


@given(texts)
@example("</s> <s> <unk> <pad> <0x41>")
@example("▁ two  spaces▁▁\t\n\0 ，？ ｆｕｌｌ ⁇ \u2585 ")
def test_any_text_survives_the_subword_round_trip(text):
    [ids] = SUBWORDS.encode([text])
    assert SUBWORDS.decode(ids) == text
    assert not set(ids) & set(SPECIAL_IDS)
    assert SUBWORDS.encode([text] * 256)[0] == ids


@given(st.lists(texts, min_size=1, max_size=4), st.sampled_from(["subword", "word", "char"]))
def test_every_vocabulary_gives_back_its_corpus_after_saving(corpus, kind):
    vocabulary = learn(kind, corpus, 1000)
    assert [vocabulary.decode(ids) for ids in vocabulary.encode(corpus)] == corpus


@pytest.mark.parametrize("corpus", [["word " * 9000], ["".join(map(chr, range(0x4E00, 0x5100)))]])
def test_long_lines_and_many_characters_fit_a_small_vocabulary(corpus):
    vocabulary = learn("subword", corpus, 270)
    assert len(vocabulary) <= 270
    assert vocabulary.decode(vocabulary.encode(corpus)[0]) == corpus[0]


def test_an_extended_word_list_keeps_its_ids_and_gains_the_new_words():
    old = learn("word", ["one two"], 100)
    new = Vocabulary(old.segmenter.extended(["two three"]))
    assert old.encode(["two three"])[0][1] == UNKNOWN
    assert new.encode(["one two"]) == old.encode(["one two"])
    assert new.decode(new.encode(["three"])[0]) == "three"


def test_a_long_context_keeps_its_end_and_its_turn_marks():
    tokenizer = Tokenizer(SUBWORDS, PromptForm(max_tokens=6))
    [ids] = tokenizer.prompts([["z" * 100_000, "Hello"]])
    tail = [TURN, *SUBWORDS.encode(["Hello"])[0], END]
    assert len(ids) == 6 and ids[-len(tail) :] == tail
    assert tokenizer.is_cut("z" * 100_000) and not tokenizer.is_cut("Hello")


def test_folded_prompts_ignore_case_and_spacing():
    tokenizer = Tokenizer(SUBWORDS, PromptForm(is_folded=True))
    first, second = tokenizer.prompts([["It’s  ME , Ｂob ?"], ["it's me,bob?"]])
    assert first == second


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("Well , that ’ s far .", "Well, that’s far."),
        ("I do n't know , I 'm new .", "I don't know, I'm new."),
        ('He said " no " ( twice ) !', 'He said "no" (twice)!'),
        ("It's $ 3.50 , or 10 % .", "It's $3.50, or 10%."),
        ("That's too far.Can you walk ?", "That's too far. Can you walk?"),
    ],
)
def test_spaced_text_is_shown_naturally(raw, shown):
    assert natural(raw) == shown


def test_only_a_pretokenised_corpus_counts_as_spaced():
    assert has_spaced_punctuation(["Well , fine ."] * 5)
    assert not has_spaced_punctuation(["Bien, et toi ?", "Oui !", "Fine."] * 5)


def test_comparisons_ignore_case_and_punctuation_but_not_signs():
    assert gist("Well , that ’ s far .") == gist("well that's FAR")
    assert gist("2+2") != gist("2*2") and gist("?") != gist("!")
    assert words("Hi, 你好!") == ["hi", "你", "好"]


@given(st.text())
def test_one_line_holds_no_control_code(text):
    assert not re.search("[\x00-\x1f\x7f-\x9f\u2028\u2029]", one_line(text))


@given(st.integers())
def test_mistyping_leaves_numbers_alone(seed):
    assert "12345 or 3.75" in mistyped("Order 12345 or 3.75 today?", random.Random(seed), 0).lower()


@pytest.mark.parametrize(
    ("text", "short"),
    [("abcde", "abcde"), ("abcdef", "abcd…"), ("你好吗", "你好…"), ("a\nb", "a b")],
)
def test_a_shortened_text_fits_its_columns(text, short):
    assert shortened(text, 5) == short
