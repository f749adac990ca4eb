import json

import pytest


def chat(*turns):
    keys = ("role", "content", "weight")
    return json.dumps({"messages": [dict(zip(keys, turn, strict=False)) for turn in turns]})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"Question": "hi", "ANSWER": "yo", "id": 1}'),
        ("a.json", '{"version": 1, "tags": ["x", "y"], "data": [{"prompt": "hi", "reply": "yo"}]}'),
        ("a.json", '[{"sender": "Ann", "message": "hi", "response": "yo"}]'),
        ("a.json", '[{"role": "user", "content": "hi"}, {"role": "assistant", "content": "yo"}]'),
        ("a.json", '{"context": ["earlier", "hi"], "response": "yo"}'),
        ("a.jsonl", '["hi", "yo"]\n\n'),
        ("a.txt", '{"dialog": ["hi", "yo"]}'),
        ("a.yml", "categories: [x, y]\nconversations:\n- [hi, yo]"),
        ("a.yml", "greeting:\n  patterns: hi\n  responses: [yo]"),
        ("a.yml", "- &one {q: hi, a: yo}\n---\n"),
    ],
)
def test_records_are_found_in_their_usual_layouts(pairs, name, text):
    assert pairs(name, text) == [("hi", "yo")]


def test_an_intent_pairs_every_pattern_with_every_response(pairs):
    text = "intents:\n- {tag: t, patterns: [a, b], responses: [c, d]}"
    assert pairs("a.yaml", text) == [("a", "c"), ("a", "d"), ("b", "c"), ("b", "d")]


@pytest.mark.parametrize(
    ("name", "value"),
    [("a.yaml", value) for value in ("no", "1999", "10:30", "007", "None", "2024-05-01")]
    + [("a.json", value) for value in ("1.50", "1e3", "true")],
)
def test_scalars_stay_as_typed(pairs, name, value):
    assert pairs(name, f'[{{"question": "hi", "answer": {value} }}]') == [("hi", value)]


def test_yaml_tags_run_nothing(pairs):
    assert pairs("a.yaml", "- !!python/object/apply:os.getenv [hi, yo]") == [("hi", "yo")]


def test_keys_can_be_named(pairs):
    named = {"prompt_column": "Issue", "reply_column": "fix"}
    assert pairs("a.jsonl", '{"issue": "hi", "fix": "yo"}', **named) == [("hi", "yo")]


def test_an_instruction_keeps_its_input(pairs):
    text = '{"instruction": "Add", "input": "1+1", "output": "2"}'
    assert pairs("a.json", text) == [("Add\n1+1", "2")]


def test_only_weighted_assistant_turns_are_replies(load):
    turns = [("system", "s"), ("user", "a"), ("assistant", "b", 0), ("user", "c")]
    corpus = load("a.jsonl", chat(*turns, ("assistant", "d", 1)))
    assert corpus.pairs(9) == [(("a", "b", "c"), "d")]
    assert corpus.notices()[0].startswith("System and tool messages left out: 1")


def test_an_empty_message_never_joins_its_neighbours(load):
    turns = [("user", "a"), ("assistant", None), ("user", "b"), ("assistant", "c")]
    assert load("a.jsonl", chat(*turns)).pairs(9) == [(("b",), "c")]


def test_a_message_in_parts_gives_its_text(pairs):
    parts = [{"type": "text", "text": "hi"}, {"type": "image_url"}]
    assert pairs("a.jsonl", chat(("user", parts), ("assistant", "yo"))) == [("hi", "yo")]


def test_convokit_branches_and_loops_give_each_pair_once(load):
    parents = {"c": "b", "d": "b", "b": "a", "a": None, "x": "y", "y": "x", "z": "gone"}
    rows = [{"id": id_, "text": id_, "reply-to": parent} for id_, parent in parents.items()]
    corpus = load("utterances.jsonl", "\n".join(map(json.dumps, rows)))
    threads = sorted("".join(pair.context) + pair.reply for pair in corpus.pairs(2))
    assert [thread[-2:] for thread in threads] == ["ab", "bc", "bd", "yx", "xy"]
    assert "abd" in threads and "answer a missing one: 1" in corpus.notices()[0]


def test_a_record_without_known_keys_is_counted(load):
    [notice] = load("a.jsonl", '{"q": "hi", "a": "yo"}\n{"q": "hi"}').notices()
    assert "no known keys: 1" in notice and notice.endswith("line 2")


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)
)
MISTAKES = {
    "Python's notation": ("a.jsonl", "{'q': 'hi', 'a': 'yo'}"),
    "line 2, column 5: this is not valid JSON": ("a.jsonl", '["a", "b"]\n["a", ]'),
    "has the keys foo, bar": ("a.json", '[{"foo": "hi", "bar": "yo"}]'),
    "`q` occurs twice": ("a.yaml", "q: a\na: b\nq: c"),
    "item 1: expected text, but found `note: ...`": ("a.yaml", "- - hi\n  - Note: this"),
    "line 2: this is not valid YAML": ("a.yaml", "intents:\n\t- x"),
    "(test, train)": ("a.json", '{"train": [["a", "b"]], "test": [["c", "d"]]}'),
    "a.json, line 1: values are nested": ("a.json", "[" * 100_000),
    "a.json: values are nested": ("a.json", "[" * 60 + "]" * 60),
    "a.yaml, line 1: values are nested": ("a.yaml", "- " * 100_000),
    "aliases repeat": ("a.yaml", ALIAS_BOMB),
    "at most 1,000,000 pairs": ("a.json", json.dumps({"q": ["a"] * 1001, "a": ["b"] * 1000})),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_is_refused_with_the_cause(refusal, words):
    assert words in refusal(*MISTAKES[words])


@pytest.mark.parametrize("null", ["null", "~", "NULL"])
def test_yamls_null_is_empty_unless_it_is_quoted(pairs, null):
    assert pairs("a.yaml", f"- {{q: hi, a: {null}}}\n- {{q: bye, a: '{null}'}}") == [("bye", null)]


def test_a_yaml_merge_gives_the_keys_that_a_record_lacks(pairs):
    text = "- &one {q: hi, a: yo}\n- {<<: *one, q: hey}\n- {<<: [{a: ciao}, *one], Q: bye}"
    assert pairs("a.yaml", text) == [("hi", "yo"), ("hey", "yo"), ("bye", "ciao")]


def test_an_instruction_keeps_dollys_context_and_alpacas_history(load):
    record = {"instruction": "Add", "context": "1+1", "response": "2", "history": [["hi", "yo"]]}
    assert load("a.json", json.dumps(record)).pairs(9) == [
        (("hi",), "yo"),
        (("hi", "yo", "Add\n1+1"), "2"),
    ]


@pytest.mark.parametrize(
    "call",
    [
        {"content": "Let me look.", "tool_calls": [{"id": "1"}]},
        {"content": [{"type": "text", "text": "Let me look."}, {"type": "tool_use"}]},
    ],
)
def test_the_reply_is_the_answer_that_follows_a_tool_call(pairs, call):
    messages = [
        {"role": "user", "content": "Rain?"},
        {"role": "assistant", **call},
        {"role": "tool", "content": "0 mm"},
        {"role": "assistant", "content": "No."},
    ]
    assert pairs("a.json", json.dumps({"messages": messages})) == [("Rain?", "No.")]
