import gzip
import json
import zipfile
from pathlib import Path

import pytest
import yaml

from seq2seq_cli.corpus.loader import load_corpus
from seq2seq_cli.corpus.readers import archives
from seq2seq_cli.errors import UserError
from seq2seq_cli.settings.files import RUN_HEADING
from seq2seq_cli.settings.schema import DataSettings

PAIR = "hi\tyo\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def load(*paths, **settings):
    return load_corpus(list(map(Path, paths)), DataSettings(**settings))


def test_a_list_is_read_in_order_and_each_file_once():
    write({"z.tsv": "one\t two  words \n", "b.txt": "three __eou__ four __eou__ five"})
    corpus = load("z.tsv", "b.txt", "z.tsv")
    assert (corpus.format, corpus.pair_count, corpus.notices()) == ("tsv, eou", 3, [])
    assert corpus.pairs(2) == [
        (("one",), "two  words"),
        (("three",), "four"),
        (("three", "four"), "five"),
    ]


def test_each_skip_has_a_count_and_a_first_place():
    write({"one.tsv": PAIR + "lost\t\n", "two.tsv": "\tlost\n" + PAIR})
    assert load("one.tsv", "two.tsv").notices() == [
        "Pairs skipped for an empty side: 2, first at one.tsv, line 2"
    ]


def test_a_folder_names_what_it_passes_over():
    extras = {"LICENSE": "a\tb", "labels.txt": "1\n2\n3", "meta.json": '{"n": 1}', "x.py": ""}
    write({f"data/{name}": text for name, text in {"deep/chat.tsv": PAIR, **extras}.items()})
    write({"data/.git/HEAD": PAIR})
    corpus = load("data")
    assert corpus.pair_count == 1
    assert all(name in "".join(corpus.notices()) for name in (*extras, ".git"))


def test_markdown_in_a_folder_is_read_only_where_there_is_no_other_data():
    write({"data/faq.md": "## When?\nNine.", "data/README.md": "## Why?\nSo."})
    assert load("data").pairs() == [(("When?",), "Nine.")]
    write({"data/chat.tsv": PAIR})
    corpus = load("data")
    assert corpus.pairs() == [(("hi",), "yo")] and "faq.md" in corpus.notices()[-1]


def test_a_folder_of_bare_lines_is_read():
    write({"data/one.txt": "a\nb", "data/two.txt": "c\nd\n\ne\nf"})
    assert load("data").pair_count == 3


@pytest.mark.parametrize(
    "names",
    [
        ("train.tsv", "test.tsv"),
        ("train/x.tsv", "dev/x.tsv"),
        ("all.tsv", "valid.tsv"),
        ("chat_train.tsv", "chat_test.tsv"),
        ("train_big.tsv", "new_test.tsv"),
    ],
)
def test_splits_side_by_side_are_not_merged(names):
    write({f"data/{name}": PAIR for name in names})
    with pytest.raises(UserError, match="held-out") as caught:
        load("data")
    assert all(str(Path(name)) in str(caught.value) for name in names)


def test_a_topic_is_neither_a_split_nor_a_licence():
    write({"train/driving_test.tsv": PAIR, "train/licence_fees.tsv": PAIR})
    assert load("train").pair_count == 2


def test_two_listed_files_can_be_declared_parallel():
    write({"left.txt": "hi", "right.txt": "yo"})
    assert load("left.txt", "right.txt", format="parallel").pairs() == [(("hi",), "yo")]


@pytest.fixture
def _packed():
    Path("chat.tsv.gz").write_bytes(gzip.compress(PAIR.encode()))
    with zipfile.ZipFile("chat.zip", "w") as archive:
        for name, text in {"d/x.enc": "hi", "d/x.dec": "yo", "__MACOSX/d/._x.enc": "\0"}.items():
            archive.writestr(name, text)


@pytest.mark.usefixtures("_packed")
@pytest.mark.parametrize("name", ["chat.tsv.gz", "chat.zip"])
def test_an_archive_is_read_in_place_up_to_a_size(name, monkeypatch):
    assert load(name).pairs() == [(("hi",), "yo")]
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 4)
    with pytest.raises(UserError, match="unpacks to more than"):
        load(name)


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("gone.tsv", {}, "gone.tsv: there is no such file"),
        ("gone.tsv", {"download_from": "the library"}, "Get it from the library"),
        ("half.tsv", {"format": "tvs"}, "one of: tsv, csv"),
        ("half.tsv", {}, "no pairs were found.*\nPairs skipped for an empty side: 1"),
        ("empty.txt", {}, "empty.txt: this file is empty"),
        ("old.xls", {}, "Save it as .xlsx"),
        ("bad.zip", {}, "bad.zip: this can't be unpacked"),
    ],
)
def test_a_mistake_names_its_cause(name, settings, words):
    write({"half.tsv": "question\tanswer\nhi\t", "empty.txt": "", "old.xls": "x", "bad.zip": "x"})
    with pytest.raises(UserError, match=words):
        load(name, **settings)


def test_the_first_intent_without_patterns_is_the_fallback():
    intent = "- {{patterns: [{}], responses: [{}]}}\n".format
    write({"a.yaml": intent("hi", "yo") + intent("", "Pardon, Eh"), "b.yaml": intent("", "What")})
    corpus = load("a.yaml", "b.yaml")
    assert (corpus.fallback, corpus.pairs()) == ("Pardon", [(("hi",), "yo")])


def test_a_row_that_lacks_its_question_is_no_fallback():
    write({"a.tsv": PAIR + "\tlost", "a.json": '{"question": "", "answer": "lost"}'})
    assert load("a.tsv", "a.json").fallback is None


@pytest.mark.parametrize(
    ("name", "text", "context"),
    [
        ("a.csv", "question,answer\n why ,\n,\n", ("why",)),
        ("a.tsv", "why\t\n", ("why",)),
        ("a.json", '{"question": "why", "answer": null}', ("why",)),
        ("a.json", '{"context": ["cut", "", "so", "why"], "response": " "}', ("so", "why")),
    ],
)
def test_a_prompt_with_an_empty_answer_is_kept_apart(name, text, context):
    write({name: text})
    corpus = load_corpus([Path(name)], DataSettings(), needs_pairs=False)
    assert (corpus.unanswered, corpus.pair_count) == ([context], 0)
    with pytest.raises(UserError, match="no pairs"):
        load(name)


def test_a_gap_in_a_dialogue_is_not_an_unanswered_prompt():
    write({"a.txt": "hi __eou__ yo __eou__ __eou__ bye"})
    assert load("a.txt").unanswered == []


def test_two_topics_are_not_splits():
    write({"data/dog_training.tsv": PAIR, "data/driving_test.tsv": PAIR})
    assert load("data").pair_count == 2


def test_speakers_that_differ_only_in_case_do_not_stop_a_folder():
    rows = '{"id": 1, "text": "hi", "reply-to": null}\n{"id": 2, "text": "yo", "reply-to": 1}'
    write({"data/utterances.jsonl": rows, "data/speakers.json": '{"Bob": {}, "bob": {}}'})
    assert load("data").pairs() == [(("hi",), "yo")]


def test_a_run_folder_is_never_read():
    run = {
        "config.yaml": RUN_HEADING,
        "a.tsv": "no\tno",
        "b/test.tsv": "",
    }
    write({f"runs/bot/{name}": text for name, text in run.items()})
    write({"mine/config.yaml": "# Mine\nx: 1", "mine/chat.tsv": PAIR})
    assert load(".").pairs() == [(("hi",), "yo")]


def test_the_cornell_recipe_reads_the_raw_files_and_convokits_alike():
    reply = "“Café”\xad—"
    lines = f"L1|u|m|A|hi\r\nL2|u|m|B|{reply}".replace("|", " +++$+++ ")
    utterances = [
        {"id": 1, "text": "hi", "reply-to": None},
        {"id": 2, "text": reply, "reply-to": 1},
    ]
    write(
        {
            "raw/movie_conversations.txt": "u|u|m|['L1', 'L2']".replace("|", " +++$+++ "),
            "convokit/utterances.jsonl": "\n".join(
                json.dumps(one, ensure_ascii=False) for one in utterances
            ),
        }
    )
    Path("raw/movie_lines.txt").write_bytes(lines.encode("cp1252"))
    recipe = yaml.safe_load((Path(__file__).parents[2] / "configs/cornell.yaml").read_bytes())
    assert load("raw", "convokit", **recipe["data"]).pairs() == [(("hi",), reply)] * 2
    for converted in ("utf-8", "utf-8-sig"):
        Path("raw/movie_lines.txt").write_bytes(lines.encode(converted))
        with pytest.raises(UserError, match=r"movie_lines.txt: .* Set data.encoding=utf-8"):
            load("raw", **recipe["data"])


def test_files_named_one_by_one_list_their_folder_once(monkeypatch):
    names = [f"to-{number}.txt" for number in range(20)]
    write(dict.fromkeys(names, PAIR))
    listed, iterdir = [], Path.iterdir
    monkeypatch.setattr(Path, "iterdir", lambda folder: listed.append(folder) or iterdir(folder))
    assert load(*names).pair_count == 20 and len(listed) == 1


def test_the_pairs_that_intents_make_are_bounded_in_all():
    write({"a.json": json.dumps([{"patterns": ["a"] * 600, "responses": ["b"] * 600}] * 3)})
    with pytest.raises(UserError, match=r"item 3: .* at most 1,000,000 pairs"):
        load("a.json")
