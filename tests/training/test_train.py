import json
import random

import pytest
import torch

from seq2seq_cli import Bot, UserError, evaluate, train
from seq2seq_cli.settings.files import read_settings

COMPOSE = {"kind": "compose"}
QUICK = COMPOSE | {"training.max_steps": 3, "model.hidden_size": 9}


def replies(run, prompts, **settings):
    bot = Bot.load(run.folder, {f"decoding.{key}": value for key, value in settings.items()})
    return [reply.text for reply in bot.replies(prompts)]


@pytest.mark.parametrize("attention", ["dot", "concat", "none"])  # `general` is taught_run's
def test_ten_pairs_in_mixed_scripts_are_learnt_exactly(attention, taught, taught_file, tmp_path):
    settings = COMPOSE | {"model.attention": attention, "model.hidden_size": 48}
    run = train(taught_file, tmp_path, settings=settings)
    for strategy in ("greedy", "beam"):
        assert replies(run, taught, strategy=strategy) == list(taught.values())


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_options_trains_and_chats(seed, taught_file, tmp_path):
    options = {
        "vocabulary.kind": ["subword", "word", "char"],
        "model.attention": ["dot", "general", "concat", "none"],
        "model.layers": [1, 3],
        "model.bidirectional": [True, False],
        "model.directions": ["join", "sum"],
        "model.input_feeding": [True, False],
        "model.tie_embeddings": [True, False],
        "model.mentions": [True, False],
        "model.bigrams": [0, 50],
        "training.adversarial": [0, 0.1],
        "model.normalize": [True, False],
        "training.optimizer": ["muon", "adam"],
        "training.precision": ["float32", "bfloat16"],
        "training.batch_size": [None, 1],
    }
    rng = random.Random(seed)
    settings = QUICK | {key: rng.choice(values) for key, values in options.items()}
    assert all(replies(train(taught_file, tmp_path, settings=settings), ["hi", "unseen 世界"]))


def test_the_command_leaves_a_whole_run_and_says_what_to_do_next(seq2seq, sums_file, tmp_path):
    flags = ["--set", "training.max_epochs=2", "--set", "training.batch_size=100"]
    flags += ["--set", "kind=compose", "--verbose"]
    result = seq2seq("train", "--data", sums_file, *flags, "--set", "training.tensorboard=true")
    folder = tmp_path / "runs" / "sums"
    records = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    assert records[-1]["step"] == 8 and records[0]["valid_bits_per_byte"] > 0
    assert read_settings(folder / "config.yaml")["model.hidden_size"]
    assert list((folder / "tensorboard").iterdir()) and not result.stdout
    for shown in ("32 held out", "held-out perplexity", "seq2seq chat --checkpoint"):
        assert shown in result.stderr
    assert "newest run" in seq2seq("chat", stdin="hi\n").stderr


def test_a_budget_in_minutes_ends_the_run(sums_file, tmp_path):
    settings = COMPOSE | {"training.max_minutes": 0.02, "training.enough_steps": 10**9}
    assert train(sums_file, tmp_path, settings=settings).finished


def test_the_held_out_split_costs_a_small_corpus_none_of_its_pairs(tmp_path):
    rng = random.Random(0)
    taught = {"".join(rng.choices("bcdfghaeiou", k=7)): f"room {n}" for n in range(110)}
    (tmp_path / "a.tsv").write_text("".join(f"{p}\t{r}\n" for p, r in taught.items()))
    run = train(tmp_path / "a.tsv", tmp_path / "run", settings=COMPOSE)
    assert evaluate(run.folder).halfway_exact_match is not None
    assert replies(run, taught) == list(taught.values())


def test_best_is_the_lowest_held_out_loss(taught_file, sums_file, tmp_path):
    settings = COMPOSE | {"data.valid": sums_file, "training.learn_every_pair": False}
    run = train(taught_file, tmp_path, settings=settings | {"training.max_steps": 80})
    best = min(run.history, key=lambda record: record["valid_loss"])
    assert Bot.load(run.folder).checkpoint.step == best["step"] < 80


def test_cut_text_is_counted(taught_file, tmp_path, notes):
    train(taught_file, tmp_path, settings=QUICK | {"data.max_reply_tokens": 7}, observer=notes)
    assert "data.max_reply_tokens" in notes.text
    assert Bot.load(tmp_path).decoding.max_tokens == 7  # past there it has learnt nothing


def test_a_long_reply_is_learnt_to_its_end(question_bot, notes):
    run = question_bot({"Count!": " ".join(map(str, range(400)))}, settings=COMPOSE, observer=notes)
    history = json.loads((run / "metrics.jsonl").read_text())
    assert history["tokens"] > 1200 and "cut" not in notes.text


@pytest.mark.parametrize("kind", ["subword", "word"])
def test_fine_tuning_learns_new_words_and_corrections_without_forgetting(
    kind, taught, taught_file, taught_run, tmp_path
):
    if kind == "word":
        settings = COMPOSE | {"vocabulary.kind": kind, "training.max_steps": 100}
        taught_run = train(taught_file, tmp_path / "base", settings=settings).folder
    lessons = [{"Γεια σου": "Καλημέρα, φίλε", "hi": "Howdy"}, {"hi": "Ahoy"}]
    for number, lesson in enumerate(lessons):
        corpus = tmp_path / f"{number}.tsv"
        corpus.write_text("".join(f"{p}\t{r}\n" for p, r in lesson.items()), encoding="utf-8")
        settings = {"training.max_steps": 150}
        run = train(corpus, tmp_path / str(number), start_from=taught_run, settings=settings)
        taught, taught_run = taught | lesson, run.folder
        assert replies(run, taught) == list(taught.values())


def test_fine_tuning_refuses_another_network_or_its_own_folder(taught_file, taught_run, tmp_path):
    with pytest.raises(UserError, match=r"model\.layers is 1"):
        train(taught_file, tmp_path, start_from=taught_run, settings={"model.layers": 2})
    with pytest.raises(UserError, match="being fine-tuned"):
        train(taught_file, taught_run, start_from=taught_run, overwrite=True)


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_a_run_moves_between_devices(device, taught, taught_file, tmp_path):
    if not getattr(torch, device).is_available():
        with pytest.raises(UserError, match="no such device"):
            train(taught_file, tmp_path, settings={"training.device": device})
        pytest.skip(f"no {device} device")
    for steps, on in [(100, device), (200, "cpu"), (300, device)]:
        settings = COMPOSE | {"training.device": on, "training.max_steps": steps}
        run = train(taught_file, tmp_path, settings=settings, resume=True)
    assert replies(run, taught) == list(taught.values())


def test_a_second_bare_train_keeps_the_bundled_bot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = train(settings=QUICK)
    assert (
        Bot.load().checkpoint.settings["training.max_minutes"] is None
    )  # steps replace the recipe's
    assert train() == first
