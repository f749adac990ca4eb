import json
import math

import pytest
import torch

from seq2seq_cli import Bot, UserError, evaluate, train
from seq2seq_cli.bot.engines.torch_engine import load_network
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.evaluation.metrics import ReplyScorer
from seq2seq_cli.model.fast.packing import Sequences
from seq2seq_cli.text.special import END, START

QUICK = {"kind": "compose", "training.max_steps": 6, "model.hidden_size": 16}


def pairs_of(*rows):
    return [Pair((prompt,), reply) for prompt, reply in rows]


def test_perplexity_and_bits_per_byte_equal_a_hand_computation(taught_run, tmp_path):
    rows = [("hi", "Grüße, 世界"), ("what else", "no " * 700 + "more")]
    (tmp_path / "new.tsv").write_text("".join(f"{p}\t{r}\n" for p, r in rows), encoding="utf-8")
    bot = Bot.load(taught_run)
    network, nats, tokens = load_network(bot.checkpoint), 0.0, 0
    with torch.no_grad():
        for prompt, reply in rows:
            prompts = Sequences(bot.model.prompt_ids([[prompt]]), network.device)
            state, last = network.encode(prompts), START
            for token in [*bot.model.tokenizer.vocabulary.encode([reply])[0], END]:
                logits, state, _ = network.step(torch.tensor([last]), state)
                nats, tokens, last = (
                    nats - logits.log_softmax(1)[0, token].item(),
                    tokens + 1,
                    token,
                )
    result = evaluate(taught_run, tmp_path / "new.tsv")
    size = sum(len(reply.encode()) for _, reply in rows)
    assert result.figures["perplexity"] == pytest.approx(math.exp(nats / tokens), rel=1e-3)
    assert result.figures["bits_per_byte"] == pytest.approx(nats / math.log(2) / size, rel=1e-4)
    assert result.trained_on == 0


def test_identical_replies_get_full_marks_in_any_script():
    for reply in ["你好", "ok", "Хорошо, спасибо!", "🙂", "?"]:
        figures = ReplyScorer(pairs_of(("x", reply))).score([reply])
        assert [figures["bleu"], figures["chrf"]] == pytest.approx([100, 100])
        assert figures["exact_match"] == figures["word_f1"] == 1


def test_reply_figures_equal_hand_counts():
    pairs = pairs_of(("hi", "a b"), ("hi", "a c"), ("你好吗", "很好"), ("x", "y"))
    figures = ReplyScorer(pairs).score(["a c", "a c", "你好吗？", "z"])
    assert figures["exact_match"] == figures["commonest_reply_share"] == 0.5
    assert figures["word_f1"] == pytest.approx((0.5 + 1 + 0.4 + 0) / 4)
    assert (figures["distinct_1"], figures["distinct_2"]) == (6 / 8, 3 / 4)
    assert (figures["echo_share"], figures["reply_words"]) == (0.25, 2)


def test_a_score_on_trained_pairs_is_never_shown_as_held_out(seq2seq, taught_run, taught, tmp_path):
    result = seq2seq("evaluate", "--checkpoint", taught_run, "--json", "--replies", "out.txt")
    figures = json.loads(result.stdout)
    assert (figures["pairs"], figures["trained_on"], figures["held_out"]) == (10, 10, False)
    assert figures["exact_match"] == 1 and figures["baselines"]["echo"]["echo_share"] == 1
    assert figures["shuffled_bits_per_byte"] > figures["bits_per_byte"]
    assert (tmp_path / "out.txt").read_text(encoding="utf-8").splitlines() == list(taught.values())
    assert "NOT held out" in seq2seq("evaluate", "--checkpoint", taught_run).stdout


def test_a_split_that_was_later_learnt_is_scored_on_the_model_as_it_is_now(sums_file, tmp_path):
    run = train(sums_file, tmp_path / "run", settings=QUICK | {"training.max_steps": 60})
    result = evaluate(run.folder)
    assert (result.pairs, result.trained_on) == (32, 32) and run.history[-1]["valid_loss"] is None
    assert "NOT held out" in result.standing and "Halfway" in result.standing
    in_chat = Bot.load(run.folder).replies(example.context for example in result.examples)
    assert [example.reply for example in result.examples] == [reply.raw for reply in in_chat]
    train(output=run.folder, resume=True, settings={"training.max_steps": 90})
    assert evaluate(run.folder).figures["perplexity"] != result.figures["perplexity"]


def test_a_trained_pair_in_data_valid_is_not_measured_as_held_out(sums_file, taught_file, tmp_path):
    def valid_loss(name, *files):
        settings = QUICK | {"data.valid": files}
        return train(sums_file, tmp_path / name, settings=settings).history[-1]["valid_loss"]

    assert valid_loss("all", sums_file) is None
    assert valid_loss("some", sums_file, taught_file) == valid_loss("none", taught_file)
    tuning = {"training.max_steps": 2, "data.valid": sums_file}
    tuned = train(taught_file, tmp_path / "tuned", start_from=tmp_path / "all", settings=tuning)
    assert tuned.history[-1]["valid_loss"] is None


def test_exact_match_minds_the_earlier_turns():
    pairs = [Pair(("tea", "Hot?", "yes"), "Hot tea."), Pair(("milk", "Hot?", "yes"), "Hot milk.")]
    assert ReplyScorer(pairs).score(["Hot milk.", "Hot tea."])["exact_match"] == 0


def test_hits_at_1_ranks_as_the_chat_does(sums_file, tmp_path):
    folder = train(
        sums_file, tmp_path, settings=QUICK | {"kind": "conversation", "data.keep_text": False}
    ).folder
    bot = Bot.load(folder)
    proposals = bot.responder.propose([["What is 1 plus 2?"]], 16)[0]
    spelt = [p for p in proposals if bot.model.tokenizer.replies([p.text])[0] == list(p.ids)]
    [scored] = bot.responder.preferences([["What is 1 plus 2?"]], [[p.text for p in spelt]])
    scores = [one.score for one in scored]
    assert spelt and scores == pytest.approx([proposal.score for proposal in spelt], abs=1e-3)
    weights = ({"decoding.prior_weight": weight} for weight in (0, 2))
    assert len({evaluate(folder, sums_file, one).figures["hits_at_1"] for one in weights}) == 2


def test_the_classic_recipe_keeps_its_held_out_pairs_out(sums_file, tmp_path):
    result = evaluate(train(sums_file, tmp_path, config="classic", settings=QUICK).folder)
    assert (result.pairs, result.trained_on) == (32, 0)
    assert evaluate(tmp_path, sums_file).trained_on == 400 - 32


@pytest.mark.parametrize("name", ["held-out-pairs.json", "held-out-figures.json", "metrics.jsonl"])
def test_a_damaged_file_of_the_run_is_named(name, seq2seq, sums_file, tmp_path):
    (train(sums_file, tmp_path / "run", settings=QUICK).folder / name).write_text('{"a": [')
    result = seq2seq("evaluate", "--checkpoint", "run", "--report", "r.html", status=2)
    assert f"{name}: this file is damaged" in result.stderr


def test_test_data_comes_before_validation_data_and_the_split(sums_file, taught_file, tmp_path):
    settings = QUICK | {"training.learn_every_pair": False}
    folder = train(sums_file, tmp_path / "run", settings=settings).folder
    own = evaluate(folder)
    assert (own.pairs, own.trained_on) == (32, 0)
    assert evaluate(folder, settings={"data.valid": sums_file}).data.startswith("data.valid")
    assert (
        evaluate(folder, settings={"data.valid": sums_file, "data.test": taught_file}).pairs == 10
    )
    moved = (folder / "best.safetensors").rename(tmp_path / "bot.bin")
    with pytest.raises(UserError, match="--data"):
        evaluate(moved)


def test_bits_per_byte_is_null_when_the_vocabulary_cannot_spell(sums_file, taught_file, tmp_path):
    run = train(sums_file, tmp_path / "run", config="classic", settings=QUICK)
    assert evaluate(run.folder, taught_file).figures["bits_per_byte"] is None
    assert evaluate(run.folder, sums_file).figures["bits_per_byte"] > 0


def test_the_table_says_why_bits_per_byte_is_a_dash(seq2seq, sums_file, taught_file, tmp_path):
    train(sums_file, tmp_path / "run", config="classic", settings=QUICK)
    table = seq2seq("evaluate", "--checkpoint", "run", "--data", taught_file).stdout
    shown = " ".join(table.split())
    assert "bits per byte –" in shown
    assert "A dash: they hold unknown words" in shown


def test_hits_at_1_is_full_for_learnt_pairs_and_near_chance_without_learning(tmp_path):
    corpus = tmp_path / "letters.tsv"
    corpus.write_text("".join(f"say {c}\t{c * 2}\n" for c in "abcdefghijklmnopqrstuvwxyz"))
    learnt = train(
        corpus, tmp_path / "learnt", settings={"kind": "compose", "training.max_steps": 150}
    )
    blank = train(corpus, tmp_path / "blank", settings=QUICK)
    assert evaluate(learnt.folder).figures["hits_at_1"] == 1
    assert evaluate(blank.folder).figures["hits_at_1"] < 0.3
