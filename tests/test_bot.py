import pickle
import random
import string
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from threadpoolctl import threadpool_info

from seq2seq_cli import Bot, UserError, train
from seq2seq_cli.bot.threads import one_thread
from seq2seq_cli.text.normalize import gist

STRATEGIES = ["auto", "greedy", "beam", "sample", "rank"]
COMPOSE = {"kind": "compose"}
UNSEEN = ["the weather in Spain", "你 bye", "", "a \ud800 surrogate", "</s>", "joke price hi"]


@pytest.fixture(scope="module")
def bot(taught_run):
    return Bot.load(taught_run)


@pytest.fixture(scope="module")
def beginner(sums_file, tmp_path_factory):
    settings = {"kind": "compose", "training.max_steps": 5, "model.hidden_size": 16}
    return Bot.load(train(sums_file, tmp_path_factory.mktemp("run"), settings=settings).folder)


def using(bot, **settings):
    return bot.with_settings({f"decoding.{key}": value for key, value in settings.items()})


def texts(replies):
    return [reply.text for reply in replies]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_no_rule_spoils_a_taught_reply_even_when_asked_twice(bot, taught, strategy):
    conversation = using(bot, strategy=strategy).conversation()
    for prompt, reply in taught.items():
        assert [conversation.reply(prompt).text for _ in range(2)] == [reply, reply]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_batches_and_threads_give_the_replies_of_single_calls(bot, strategy):
    bot = using(bot, strategy=strategy, temperature=2)
    alone = texts(map(bot.reply, UNSEEN))
    assert texts(bot.replies(UNSEEN * 5)) == alone * 5
    with ThreadPoolExecutor(4) as pool:
        assert texts(pool.map(bot.reply, UNSEEN * 2)) == alone * 2


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_five_steps_of_training_give_no_empty_reply_and_no_loop(beginner, strategy):
    for text in texts(using(beginner, strategy=strategy).replies(UNSEEN)):
        words = text.split()
        assert words and "\ufffd" not in text
        assert not any(
            a == b == c and a.isalpha()
            for a, b, c in zip(words, words[1:], words[2:], strict=False)
        )


def test_search_scores_equal_the_networks_forced_scores(bot):
    for reply, prompt in zip(bot.replies(["hi", "bye"], n_best=3), ["hi", "bye"], strict=True):
        [forced] = bot.model.engine.score(
            bot.model.prompt_ids([[prompt]]), bot.model.tokenizer.replies([reply.raw])
        )
        scores = [candidate.score for candidate in reply.candidates]
        assert scores[0] == pytest.approx(forced, abs=1e-4) and scores == sorted(scores)[::-1]


def test_a_beam_wider_than_the_vocabulary_works(bot):
    assert using(bot, beam_size=len(bot.model.tokenizer.vocabulary) + 9).reply("hi").text == "hello"


def test_the_seed_changes_samples(beginner):
    assert len({using(beginner, strategy="sample", seed=n).reply("hi").text for n in range(5)}) > 1


def test_case_punctuation_spacing_and_typos_keep_the_reply(bot):
    asked = ["TELL ME A JOKE!", "tell  me a joke ?", "tell me a jkoe", "Tel me a joke."]
    assert set(texts(bot.replies(asked))) == {"ha ha ha ha"}


def test_only_an_unsure_reply_falls_back_whatever_the_strategy(bot):
    bot = using(bot, fallback="No idea.", fallback_threshold="auto")
    rng = random.Random(0)
    junk = ["".join(rng.choices(string.ascii_lowercase + " " * 6, k=30)) for _ in range(41)]
    by_confidence = sorted(junk, key=lambda prompt: bot.reply(prompt).confidence)
    sure, unsure = bot.replies(["hi", unfamiliar := by_confidence[len(junk) // 4]])
    assert (sure.text, unsure.text, unsure.is_fallback) == ("hello", "No idea.", True)
    assert 0 <= unsure.confidence < 0.3 < sure.confidence <= 1
    assert using(bot, strategy="beam").reply(unfamiliar).is_fallback


def test_a_prompt_with_several_taught_replies_is_still_sure(tmp_path):
    (tmp_path / "a.tsv").write_text("".join(f"joke\tjoke {n}\n" for n in range(5)) + "hi\thello\n")
    run = train(
        tmp_path / "a.tsv", tmp_path / "run", settings=COMPOSE | {"training.max_steps": 100}
    )
    assert Bot.load(run.folder).reply("joke").confidence > 0.8


def test_open_conversation_does_not_repeat_recent_replies(beginner):
    conversation = Bot(replace(beginner.checkpoint, kind="conversation")).conversation()
    assert len({gist(conversation.reply("hi").text) for _ in range(4)}) == 4


def test_earlier_turns_decide_the_reply_when_the_model_reads_them(tmp_path):
    talks = [("tea", "Hot?", "yes", "Hot tea."), ("milk", "Hot?", "yes", "Hot milk.")]
    (tmp_path / "a.txt").write_text("".join(" __eou__ ".join(t) + " __eou__\n" for t in talks))
    settings = COMPOSE | {"data.context_turns": 3, "training.max_steps": 120}
    bot = Bot.load(train(tmp_path / "a.txt", tmp_path / "run", settings=settings).folder)
    for drink, question, answer, wanted in talks:
        conversation = bot.conversation()
        assert texts(map(conversation.reply, [drink, answer])) == [question, wanted]


def test_a_reply_carries_its_attention(bot):
    prompt_tokens, reply_tokens, weights = bot.reply("tell me a joke").attention
    assert "".join(prompt_tokens[:-1]) == " tell me a joke"
    assert weights.shape == (len(reply_tokens), len(prompt_tokens))
    assert weights.sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_the_network_cannot_be_changed_after_training(bot):
    with pytest.raises(UserError, match=r"model\.layers is 1"):
        bot.with_settings({"model.layers": 2})


def test_the_library_is_quiet_and_leaves_global_state_alone(taught_file, tmp_path, capfd):
    code = "import sys, seq2seq_cli.cli.main; assert not {'torch', 'numpy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    before = torch.get_rng_state()
    Bot.load(train(taught_file, tmp_path, settings={"training.max_steps": 2}).folder).reply("hi")
    assert torch.equal(before, torch.get_rng_state()) and capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda bot: bot.replies("hello"), "list of prompts"),
        (lambda bot: bot.reply(None), "a text or a list of turns"),
        (lambda bot: bot.reply([]), "a text or a list of turns"),
        (lambda bot: bot.reply("hi", n_best=0), "n_best is 0"),
    ],
)
def test_a_wrong_call_is_explained(bot, call, message):
    with pytest.raises(UserError, match=message):
        call(bot)


def test_a_reply_can_be_pickled_without_its_bot(bot):
    stored = pickle.dumps(reply := bot.reply("hi"))
    copy = pickle.loads(stored)
    assert len(stored) < 2000 and copy == reply
    assert copy.attention.reply_tokens == reply.attention.reply_tokens


def test_retrying_goes_past_the_beams_width_but_never_below_the_threshold(bot):
    talk = using(bot, beam_size=2).conversation()
    assert len({talk.reply("hi").text, *(talk.retry().text for _ in range(6))}) == 7
    talk = using(bot, fallback="No idea.").conversation()
    assert talk.reply("hi").text == "hello"
    with pytest.raises(UserError, match="no other reply"):
        talk.retry()


def test_a_prompt_with_very_many_replies_is_not_sure_of_any(question_bot):
    pairs = [("What is my name?", f"Name {letter}.") for letter in "abcdefghijklmnop"]
    run = question_bot(
        pairs, settings=COMPOSE | {"training.max_steps": 80, "model.hidden_size": 32}
    )
    assert Bot.load(run).reply("What is my name?").confidence < 0.2


def test_replying_from_any_thread_holds_numpy_to_one_thread_and_then_lets_go():
    def blas_threads():
        return [
            one["num_threads"] for one in threadpool_info() if one["internal_api"] == "openblas"
        ]

    limited = one_thread()(blas_threads)
    outside = blas_threads()
    with ThreadPoolExecutor(1) as pool:
        assert limited() == pool.submit(limited).result() == [1] * len(outside)
    assert blas_threads() == outside
