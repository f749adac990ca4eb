import pytest

from seq2seq_cli.corpus.readers.limits import MAX_LINE_CHARACTERS

CHAIN = [("hi", "yo"), ("yo", "bye")]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("eou", "hi __eou__ yo __eou__ bye", CHAIN),
        ("eou", "hi __eou__ yo __eou__  __eou__ a __eou__ b __eou__", [("hi", "yo"), ("a", "b")]),
        ("conv", "E\nM alone\nE\nM hi\nM yo\nM bye\nM\nM cut off", CHAIN),
        ("dialogues", "\nhi\nyo\nbye\n\n\nalone\n", CHAIN),
        ("alternating", "\nhi\nyo\nyo\nbye\n\n", CHAIN),
        ("alternating", "[music]\n{sighs}", [("[music]", "{sighs}")]),
        ("alternating", "At 10:30\nhttps://x.test", [("At 10:30", "https://x.test")]),
        ("alternating", "When?\n10:30\nTill?\n11:00", [("When?", "10:30"), ("Till?", "11:00")]),
        ("parlai", "text:a\\nb\tlabels:c__PIPE__d|e", [("a\nb", "c|d")]),
        ("transcript", "You: hi\nBot: yo", [("hi", "yo")]),
        ("transcript", "YOU: a\nbot: b\nYou: c\nBot: d: e", [("a", "b"), ("c", "d: e")]),
        ("transcript", "Q: a\n\nA: b\nNote: c\n\nQ: d\n\nA: e", [("a", "b\nNote: c"), ("d", "e")]),
        ("transcript", "A: hi\nB: yo\nA: bye", CHAIN),
        ("transcript", "Ann:\thi\n\nBo:\tyo\n\nAnn:\tbye", CHAIN),
        ("transcript", "[10:30] 小明：hi\n[10:31] 小红：yo\n[10:31] 小明：bye", CHAIN),
        ("transcript", "Ann: hi\nBo: yo\n\nAnn: a\nAnn: b\nBo: c", [("hi", "yo"), ("b", "c")]),
    ],
)
def test_a_text_file_is_recognised_by_its_content(load, pairs, name, text, expected):
    assert load("chat.txt", text).format == name
    assert pairs("chat.txt", text) == expected


def test_a_rare_blank_line_is_an_empty_turn(load):
    corpus = load("chat.txt", "hi\nyo\n" * 150 + "lost\n\n" + "hi\nyo\n" * 150)
    assert (corpus.format, corpus.pair_count) == ("alternating", 300)
    assert corpus.notices()[0].endswith("line 301")


def test_two_plausible_readings_are_named_and_the_setting_decides(refusal, pairs):
    message = refusal("chat.txt", "hi\nyo\nbye")
    assert "data.format=alternating" in message and "data.format=dialogues" in message
    assert pairs("chat.txt", "hi\nyo\nbye", format="dialogues") == CHAIN


def test_a_parlai_episode_is_context_until_it_is_done(load):
    text = "text:a\tlabels:b\ntext:c\tlabels:d\tepisode_done:True\ntext:e\tlabels:f"
    contexts = [pair.context for pair in load("chat.txt", text).pairs(3)]
    assert contexts == [("a",), ("a", "b", "c"), ("e",)]


@pytest.mark.parametrize(
    ("prompts", "replies"), [("x.enc", "x.dec"), ("Question.txt", "Answer.txt"), ("src", "tgt")]
)
def test_either_parallel_file_finds_the_other(pairs, prompts, replies):
    files = {prompts: "hi\nyo\n\n", replies: "yo\nbye"}
    for name, text in files.items():
        assert pairs(name, text, files) == CHAIN


def test_parallel_files_must_match(refusal):
    message = refusal("x.enc", "a\nb\nc\n", {"x.dec": "a\nb\n"})
    assert "3 prompts" in message and "2 replies" in message


def test_a_lone_half_asks_for_its_partner(refusal):
    assert "partner is missing" in refusal("x.enc", "a\nb\n")
    assert "movie_conversations.txt" in refusal("movie_lines.txt", "L1 +++$+++ hi")


def test_a_missing_cornell_line_breaks_its_conversation(load):
    lines = "".join(f"L{n} +++$+++ u +++$+++ m +++$+++ ANN +++$+++ say {n}\n" for n in (4, 2, 1))
    listing = "u +++$+++ u +++$+++ m +++$+++ ['L1', 'L2', 'L3', 'L4']"
    corpus = load("movie_lines.txt", lines, {"movie_conversations.txt": listing})
    assert [one.turns for one in corpus.dialogues] == [("say 1", "say 2")]
    assert "missing lines: 1" in corpus.notices()[0]


@pytest.mark.parametrize(("encoding", "place"), [("cp1252", "line 2, byte 0x96"), ("utf-16", "1")])
def test_another_encoding_is_asked_for_and_not_guessed(refusal, pairs, encoding, place):
    content = "hi\tyo\nwell\tyes – no".encode(encoding)
    message = refusal("a.tsv", content)
    assert "a.tsv, line" in message and place in message and "data.encoding" in message
    assert pairs("a.tsv", content, encoding=encoding)[1] == ("well", "yes – no")


def test_an_overlong_line_is_refused(refusal):
    assert "line 2: a line may hold" in refusal("a.tsv", "a\tb\n" + "c\t" * MAX_LINE_CHARACTERS)


def test_a_bots_answer_runs_on_over_blank_lines_up_to_the_next_title(pairs):
    text = "Chat 1\nUser: a\nBot: Thus:\n\n## One\n\nDo it.\n\nChat 2\nUser: b\nBot: c\n---"
    assert pairs("chat.txt", text) == [("a", "Thus:\n\n## One\n\nDo it."), ("b", "c")]


def test_a_numbered_dialogue_is_context_until_the_count_restarts(load):
    text = "1 your persona: x\n2 fact\n3 a\tb\t\tb|z\n4 <SILENCE>\tc\n1 d\te"
    assert load("chat.txt", text).pairs(9) == [
        (("fact", "a"), "b"),
        (("fact", "a", "b", "<SILENCE>"), "c"),
        (("d",), "e"),
    ]


NOT_TURNS = {
    "time stamps": "Ann  6:00 PM\nhi\nBo  6:01 PM\nyo",
    "time stamps, as in `Mar": "Mar 14, 2024, 6:00 - Ann: hi\nMar 14, 2024, 6:01 - Bo: yo",
    "time stamps, as in `00": "1\n00:00:01,000 --> 00:00:02,000\nhi\n\n" * 2,
    "headings": "# Chat 1\nWell?\nYes\nNo\n# Chat 2\nSo?\nNo\nYes",
    "rules": "hi\nyo\n===\nbye\nciao\n===",
    "code fences": "```\nhi\nyo\n```",
    "markup": "<ann> hi\n<bo> yo",
    "list marks": "1. Well?\n2. Yes\n3. So?\n4. No",
    "labels or field names": "hours: nine\ndelivery: yes\ncards: all\nparking: none",
    "field names, as in `name": "name: Ann\nemail: a@x.test\n\nname: Bo\nemail: b@x.test",
    "names, as in": "[Ann] hi\n[Bo] yo",
    "names on lines of their own": "Ann\nhi\nBo\nyo\nAnn\nbye\nBo\nciao",
    "on one line": "When? At nine.\nWhere? Here.",
    "wrapped in mid-sentence": ("Some words that go on and " * 3 + "on\n") * 4,
    "paragraphs of prose": "We open at nine.\n\nWe deliver.\n\nWe take\ncards.",
    "section numbers": "1.1\tWhat?\n1.2\tWhy?\n1.2.1\tHow?",
}


@pytest.mark.parametrize("seen", NOT_TURNS)
def test_lines_that_are_not_turns_are_refused_with_what_was_seen(refusal, seen):
    message = refusal("chat.txt", NOT_TURNS[seen])
    assert seen in message and "data.format" not in message


def test_a_stray_mark_does_not_stop_bare_lines(load):
    text = "hi\nyo\n" * 30 + "# 1 fan?\n- me\nNote: this\n10:30 - late\n1. why?\nso\n"
    assert load("chat.txt", text).pair_count == 33


@pytest.mark.parametrize("prompts", [["1 apple", "2 apples"], ["1 plus 1?", "2 plus 2?"]])
def test_prompts_that_happen_to_count_up_keep_their_numbers(load, prompts):
    corpus = load("a.txt", "".join(f"{prompt}\tThat is not many.\n" for prompt in prompts))
    assert [pair.prompt for pair in corpus.pairs()] == prompts


@pytest.mark.parametrize("name", ["chat.txt", "chat.md"])
@pytest.mark.parametrize("dash", "-–—•*")
def test_a_dash_before_every_turn_is_dropped(pairs, refusal, dash, name):
    dialogues = "@ Well?\n@ No - yes\n@ Good\n\n@ So?\n@ No".replace("@", dash)
    expected = [("Well?", "No - yes"), ("No - yes", "Good"), ("So?", "No")]
    assert pairs(name, dialogues) == expected
    assert pairs(name, "@ a\n@ b\n@ c\n@ d".replace("@", dash)) == [("a", "b"), ("c", "d")]
    assert "field names" in refusal(name, "@ open: nine\n@ cards: all".replace("@", dash))
