import json
import re
import shutil
from base64 import b64decode

import pytest

from seq2seq_cli import Bot, evaluate, train
from seq2seq_cli.evaluation import report
from seq2seq_cli.evaluation.report import draw_curves
from seq2seq_cli.evaluation.result import MODEL_FIGURES, REPLY_FIGURES, Example
from seq2seq_cli.files import RunFolder


def render_report(result, model_file, settings=None):
    return report.render_report(result, Bot.load(model_file, settings), model_file)


@pytest.fixture(scope="module")
def model_file(taught_run):
    return RunFolder(taught_run).best


@pytest.fixture(scope="module")
def result(model_file, taught_file):
    return evaluate(model_file, taught_file)


@pytest.fixture(scope="module")
def page(result, model_file):
    return render_report(result, model_file)


@pytest.fixture
def page_of(result, model_file):
    return lambda *examples: render_report(
        result.model_copy(update={"examples": examples}), model_file
    )


def section(page, title):
    return page.partition(f"<h2>{title}</h2>")[2].partition("</section>")[0]


def test_every_figure_stands_in_one_row_with_its_baselines_and_explanation(page, result):
    for key, meaning in (REPLY_FIGURES | MODEL_FIGURES).items():
        row = page.partition(f"<th>{meaning.title}</th>")[2].partition("</tr>")[0]
        baselines = [figures[key] for figures in result.baselines.values() if key in figures]
        values = map(meaning.show, [result.figures[key], *baselines])
        assert re.findall(r">([^<]+)</td>", row) == [*values, meaning.explanation]
    assert result.standing in page


def test_the_page_needs_nothing_else(page):
    assert re.findall(r'(?:src|href)="(\w+):?', page) == ["data"]
    assert not re.search(r"<script|<link|url\(|@import", page)


def test_files_are_named_without_their_folders(page, taught_file, taught_run):
    assert taught_file.name in page
    assert taught_file.parent.name not in page
    assert taught_run.parent.name not in page


def test_corpus_text_is_shown_and_never_obeyed(page_of):
    markup = "<u>你好\u202e"
    page = page_of(Example((markup, markup), markup, markup, 0.5, False))
    assert section(page, "Best replies").count(r"&lt;u&gt;你好\u202e") == 4
    assert "<u>" not in page
    assert "\u202e" not in page


def test_right_replies_are_best_and_confident_mistakes_are_worst(page_of):
    page = page_of(
        Example(("1",), "yes", "unsure mistake", 0.1, False),
        Example(("2",), "yes", "sure mistake", 0.9, False),
        Example(("3",), "yes", "yes nearly", 0.9, False),
        Example(("5",), "yes", "Pardon?", 0.95, False, declined=True),
        Example(("6",), "yes", "yes", 0.2, True),
        Example(("4",), "yes", "also accepted", 0.2, True),
    )
    best, worst = (
        re.findall(r'class="bot">([^<]*)</td>', section(page, title))
        for title in ("Best replies", "Worst replies")
    )
    assert best == ["yes", "also accepted", "yes nearly"]
    assert worst == ["sure mistake", "unsure mistake", "Pardon?"]


def test_many_declines_do_not_hide_a_confident_mistake_that_is_nearly_right(page_of):
    right = [Example((f"right {n}",), "yes", "yes", 0.9, True) for n in range(10)]
    declines = [Example((f"{n}",), "yes", "Pardon?", 0.1, False, declined=True) for n in range(10)]
    page = page_of(*right, *declines, Example(("dose",), "take 5 mg", "take 50 mg", 0.9, False))
    worst = re.findall(r'class="bot">([^<]*)</td>', section(page, "Worst replies"))
    assert worst[0] == "take 50 mg"


def test_each_row_of_a_heat_map_shares_out_all_the_attention(page):
    rows = re.findall(r"</th>\s*(<td.*?)</tr>", section(page, "Attention"), re.DOTALL)
    assert rows
    for row in rows:
        assert sum(map(float, re.findall(r"--weight: ([\d.]+)", row))) == pytest.approx(1, abs=0.1)


def test_a_heat_map_shows_a_character_that_is_spelt_in_bytes(page_of):
    page = page_of(Example(("猜谜",), "yes", "yes", 0.5, True))
    assert "··猜··谜" in "".join(re.findall(r"<span>(.*?)</span>", page))


def test_heat_maps_follow_the_settings(result, model_file):
    def longest(settings):
        maps = section(render_report(result, model_file, settings), "Attention").split("<tbody>")
        return max(one.partition("</tbody>")[0].count("<tr>") for one in maps[1:])

    assert longest({"decoding.max_tokens": 1}) == 2 < longest({})


def test_a_network_without_attention_has_no_heat_maps(result, taught_file, tmp_path):
    settings = {
        "kind": "compose",
        "model.attention": "none",
        "model.hidden_size": 8,
        "training.max_steps": 1,
    }
    run = RunFolder(train(taught_file, tmp_path, settings=settings).folder)
    assert not section(render_report(result, run.best), "Attention")


def test_only_a_model_in_its_run_folder_has_curves(page, result, model_file, tmp_path):
    moved = tmp_path / model_file.name
    shutil.copy(model_file, moved)
    assert section(page, "Training")
    assert not section(render_report(result, moved), "Training")


@pytest.mark.parametrize(
    ("valid_loss", "valid_bits", "labels"),
    [
        (3.0, 1.5, {"bits per byte", "held-out pairs"}),
        (None, None, {"bits per byte"}),
        (3.0, None, {"nats a token", "held-out pairs"}),
    ],
)
def test_curves_show_what_was_measured(valid_loss, valid_bits, labels, tmp_path):
    record = {"step": 1, "train_loss": 2.0, "train_bits_per_byte": 1.0}
    record |= {"valid_loss": valid_loss, "valid_bits_per_byte": valid_bits}
    metrics = RunFolder(tmp_path).metrics
    metrics.write_text(json.dumps(record))
    image = b64decode(draw_curves(metrics).partition(",")[2]).decode()
    assert set(re.findall("bits per byte|nats a token|held-out pairs", image)) == labels


def test_a_run_stopped_before_any_measurement_has_no_curves(tmp_path):
    metrics = RunFolder(tmp_path).metrics
    metrics.touch()
    assert draw_curves(metrics) is None
