import json
import re

import pytest

STEPS = "Two steps:\n\n1. Fill in the form\n2. Bring it in\n\nThat is all."
FAQ = [("When do you open?", "At nine."), ("How do I return it?", STEPS), ("Cards?", "A few.")]


def written(template, above=""):
    return above + "".join(template.format(q=q, a=a, n=n) for n, (q, a) in enumerate(FAQ, 1))


CONTENTS = "".join(f"{n}. {q}\n" for n, (q, _) in enumerate(FAQ, 1)) + "\nRead on.\n\n"
STYLES = {
    "headings": written(
        "## {q}\n{a}\n\n", "---\ntitle: Why?\n---\n# Any questions?\n\nWelcome.\n\n"
    ),
    "dressed headings": written("## Part {n}\n### {n}. *{q}* {{#x}}\n\n{a}\n\n[Top](#top)\n\n"),
    "underlined": written("{q}\n-----\n\n{a}\n\n"),
    "labelled answers": written("### {q}\n**Answer:** {a}\n\n<!--\n### Old?\nGone.\n-->\n"),
    "bold": written("**{q}**\n{a}\n\n---\n\n"),
    "bold on one line": written("**{q}** {a}\n\n"),
    "folded": written("<details>\n<summary>\n<b>{q}</b>\n</summary>\n\n{a}\n\n</details>\n"),
    "numbered": written("{n}. {q}\n{a}\n\n", CONTENTS),
    "labelled questions": written("Q{n}. {q}\n{a}\n\n"),
    "unmarked": written("{q}\n\n{a}\n\n", "Shop FAQ\n\n"),
    "labels": written("Q: {q}\nA: {a}\n\nSection Title\n\n").removesuffix("Section Title\n\n"),
    "numbered labels": written("## Part {n}\nIntro.\n\nQuestion {n}: {q}\nAns. {a}\nTags: x\n\n"),
    "bold labels": written("**Q{n}: {q}**\n\n**A:** {a}\n\n***\n"),
    "quoted labels": re.sub(r"(?m)^(?!-)", "> ", written("**Q:** {q}\n\n**A:** {a}\n---\n")),
    "labelled headings": written("## Q: {q}\nA: {a}\n\n").replace("A: Two", "Two"),
    "labels above": written("Question\n{q}\nAnswer\n{a}\n"),
    "foreign labels": written("Frage: {q}\nAntwort: {a}\n"),
    "initials": written("P: {q}\nR: {a}\n"),
    "tight labels": written("Q{n}.{q}\nA{n}.{a}\n\n"),
    "exam labels": written("Q.{n} {q}\nAns:- {a}\n\n"),
    "full-width labels": written("Ｑ{n}．{q}\nＡ{n}．{a}\n\n"),
    "tight numbers": written("{n}、{q}\n{a}\n\n"),
    "numbers in brackets": written("({n}) {q}\n{a}\n\n"),
    "tight headings": written("##{n}.{q} \n{a}\n\n"),
    "bold with a break": written("**{q}**<br>\n{a}\n\n"),
    "italic": written("*{q}*\n\n{a}\n\n", "# Shop\n\n"),
    "emoji": written("❓ **{q}**\n\n{a}\n\n", "# Shop\n\n"),
    "tags": written("<h3>{q}</h3>\n{a}\n\n", "# Shop\n\n"),
    "bullets": written("• {q}\n{a}\n\n", "Preguntas frecuentes\n\n"),
    "contents": written("## {q}\n{a}\n", "## Topics\n\n- [Cards?](#c)\n## Overview\nRead on.\n"),
    "link definitions": written("## {q}\n{a}\n") + "\n[shop]: https://x.test \n© Shop 2024.",
    "footer": written("## {q}\n{a}\n") + "\n---\nThe shop is in town.",
    "labels and footer": written("Q: {q}\nA: {a}\n\n") + "---\nThe shop is in town.",
    "qna": written("> note\n<a id='{n}'></a>\n# ? {q}\n**Filters:**\n- a = b\n```md\n{a}\n```\n"),
}


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
@pytest.mark.parametrize("style", STYLES)
def test_a_faq_reads_the_same_in_any_style(pairs, style, name):
    assert pairs(name, STYLES[style]) == FAQ
    assert pairs(name, "\ufeff\n" + STYLES[style].replace("\n", "\r\n")) == FAQ


def test_an_answer_keeps_its_own_headings_code_and_examples(pairs):
    answer = "Thus:\nUser: hi\nBot: yo\n\n### Step\n```sh\n# really?\n```\n\nGood Luck"
    assert pairs("a.md", f"## How?\n{answer}\n## Why?\nSo.")[0] == ("How?", answer)


@pytest.mark.parametrize("mark", ["## ", "2. ", ""])
def test_a_statement_among_questions_is_one_too(pairs, mark):
    first = mark.replace("2", "1")
    text = f"{first}When?\nAt nine.\nOr ten.\n\n{mark}I lost it\nCall us."
    text += f"\n\n{mark.replace('2', '3')}Why?\nSo."
    assert pairs("faq.txt", text)[:2] == [("When?", "At nine.\nOr ten."), ("I lost it", "Call us.")]


def test_an_answer_that_starts_with_an_article_keeps_it(pairs):
    assert pairs("a.txt", "Q: Where?\nA 5 star inn.\n\nQ: Why?\nSo.")[0][1] == "A 5 star inn."


def test_questions_in_a_row_share_their_answer(pairs):
    text = "Q: lost\n\nQ: hi\nQ: hey\nA: yo"
    assert pairs("a.txt", text) == [("hi", "yo"), ("hey", "yo")]


def test_dialogues_saved_as_markdown_stay_dialogues(load):
    assert load("a.md", "Well?\nYes.\nGood.\n\nSo?\nNo.").pair_count == 3


def test_a_second_answer_does_not_answer_the_first(pairs):
    assert pairs("a.txt", "Question: hi\nAnswer: yo\nAnswer: hey") == [("hi", "yo")]


def test_headings_that_do_not_ask_are_read_only_on_request(refusal, pairs):
    text = "# Shop\n## Hours\nNine.\n## Parking\nNone."
    assert "data.format=faq" in refusal("a.md", text)
    assert pairs("a.md", text, format="faq") == [("Hours", "Nine."), ("Parking", "None.")]
    assert "data.format" not in refusal("nlu.md", "## intent:greet\n- hi\n- hey")


def test_an_unclosed_qna_answer_is_refused(refusal):
    assert "line 2: this answer is never" in refusal("a.qna", "# ? a\n```\nb\n# ? c\n```\nd\n```")


def test_a_markdown_table_may_escape_its_bars(pairs):
    assert pairs("a.md", '| Q | A |\n|-|-|\n| "a" or b? | a \\| b |') == [('"a" or b?', "a | b")]


def test_a_mapping_keeps_the_case_of_its_questions(load):
    faq = {"Hello": ["Hi!", "Hey!"], "hello": "hi", "default": "Eh?"}
    corpus = load("a.json", json.dumps(faq))
    assert corpus.pairs() == [(("Hello",), "Hi!"), (("Hello",), "Hey!"), (("hello",), "hi")]
    assert corpus.fallback == "Eh?"


def test_a_mapping_may_lie_under_topics(pairs):
    text = "title: Shop\nOrders:\n  title: Orders\n  When?: Nine\n  Where?: Here"
    assert pairs("a.yaml", text) == [("When?", "Nine"), ("Where?", "Here")]


def test_a_mapping_of_fields_is_read_only_on_request(refusal, pairs):
    assert "data.format=mapping" in refusal("a.yaml", "hours: nine")
    assert pairs("a.yaml", "hours: nine", format="mapping") == [("hours", "nine")]


RASA = {
    "nlu.yml": """
nlu:
- intent: greet
  examples: |
    - hi [Ann](name) and [Bo]{"entity": "name"}
- {intent: sad, examples: [text: so sad]}
- {intent: affirm, examples: "- yes"}
- {intent: name, examples: "- who am I"}
- {synonym: greet, examples: "- howdy"}
""",
    "domain.yml": """
responses:
  utter_greet: [text: Hello, {text: Hello again, condition: [name: known]}]
  utter_comfort: [text: There.]
  utter_offer: [text: Tea.]
  utter_name: [text: "You are {name}"]
  utter_default: [text: Pardon]
""",
    "stories.yml": """
stories:
- story: one
  steps: [intent: sad, action: utter_comfort, action: utter_offer,
          intent: affirm, action: utter_offer]
- story: two
  steps: [intent: affirm, action: utter_comfort]
""",
    "test_stories.yml": "stories:\n- story: x\n  steps: [intent: greet, action: utter_offer]",
    "config.yml": "language: en",
}


def test_a_rasa_project_gives_each_intent_its_one_fixed_response(load):
    corpus = load(".", None, RASA)
    assert corpus.pairs() == [(("hi Ann and Bo",), "Hello"), (("so sad",), "There.\nTea.")]
    assert corpus.fallback == "Pardon" and "no one fixed response: 2" in corpus.notices()[0]


def test_half_a_rasa_project_names_the_other_half(refusal):
    assert "domain.yml" in refusal("nlu.yml", RASA["nlu.yml"])


@pytest.mark.parametrize(
    ("above", "template"),
    [
        ("", "1.\t{}\n{}\n\n"),
        ("", "{}\n- {}\n\n"),
        ("", "{}\n→ {}\n\n"),
        ("", "• {}\n{}\n\n"),
        ("", "**{}**\n> {}\n\n"),
        ("# Shop\n", "- {}\n  - {}\n"),
        ("# Shop\n", '??? question "{}"\n\n    {}\n\n'),
    ],
)
def test_signs_that_only_set_off_a_question_or_answer_are_dropped(pairs, above, template):
    assert pairs("a.txt", above + "".join(template.format(*one) for one in FAQ[::2])) == FAQ[::2]


def test_an_answer_that_is_a_list_keeps_its_bullets(pairs):
    assert pairs("a.md", "## Which?\n- red\n- blue") == [("Which?", "- red\n- blue")]


def test_questions_below_any_title_keep_answers_of_several_lines(pairs):
    text = "Bike Shop\n\nWhen?\nAt nine.\nOr ten.\n\nWhere?\nHere."
    assert pairs("a.txt", text) == [("When?", "At nine.\nOr ten."), ("Where?", "Here.")]


@pytest.mark.parametrize("question", ["いつですか。", "Πότε;"])
def test_a_heading_may_ask_without_a_question_mark(pairs, question):
    assert pairs("a.md", f"## {question}\n9") == [(question, "9")]


def test_a_title_alone_is_not_offered_as_a_prompt(refusal):
    assert "data.format" not in refusal("a.md", "# Shop\n\nWe sell bikes.")


@pytest.mark.parametrize(
    "labels",
    [
        "P:|R:",
        "p:|r:",
        "**P:**|**R**:",
        "P{}.|R{}.",
        "p.|r.",
        "P -|R -",
        "В:|О:",
        "U:|B:",
        "Query:|Reply:",
    ],
)
def test_a_labelled_prompt_is_no_reply_even_if_it_does_not_ask(pairs, labels):
    asked, answered = labels.split("|")
    rows = [("hi", "Well?"), ("lost card", "Do this:\nd) call"), ("bye", "Bye.")]
    lines = (f"{asked} {q}\n{answered} {a}\n".format(n, n) for n, (q, a) in enumerate(rows, 1))
    assert pairs("a.txt", "".join(lines)) == rows


def test_people_may_have_the_initials_of_question_and_answer(load, pairs):
    text = "P: hi\nR: well?\nP: fine\nR: good\n"
    assert "P: and R: are taken for question" in load("a.txt", text).notices()[0]
    assert pairs("a.txt", text, speaker="P") == [("well?", "fine")]
    assert load("a.txt", "R: oh\n" + text + "A) this").pair_count == 2
    assert load("a.txt", text + "M: me too").pair_count == 4


def test_a_user_named_in_another_language_gives_no_replies(load):
    assert load("a.txt", "Usuario: a\nBot: b\nUsuario: c\nBot: d").pair_count == 2


def test_questions_may_be_marked_in_several_ways(pairs):
    text = (
        "## A?\n1\n\n## B?\n2\n\n**C?**\n3\n\nQ: D?\n4\n\n<summary>E?</summary>\n5\n**Lost?** Call."
    )
    assert pairs("a.md", text) == [
        *zip(["A?", "B?", "C?", "D?"], "1234", strict=True),
        ("E?", "5\n**Lost?** Call."),
    ]


def test_a_statement_after_a_wide_gap_is_a_question_like_the_others_there(pairs):
    text = "When?\n\nAt nine.\n\nOr ten.\n\n\nWhy?\n\nSo.\n\n\nI lost it.\n\nCall us."
    expected = [("When?", "At nine.\n\nOr ten."), ("Why?", "So."), ("I lost it.", "Call us.")]
    assert pairs("faq.txt", text) == expected


def test_an_answer_wrapped_in_mid_sentence_is_no_dialogue(pairs):
    answer = "We open at nine on every day of the week except for Sunday, when\nwe rest."
    assert pairs("a.txt", f"When?\n{answer}\n\nWhy?\nSo.") == [("When?", answer), ("Why?", "So.")]


@pytest.mark.parametrize(
    "text",
    [
        "Вопрос: a?\nКлючи: x, y\nОтвет: b",
        "P: a?\nCategoría: x\nR: b",
        "# ? a?\n```\nb\n```\n# ? c\n```\nintent=DeferToRecognizer_LUIS_x\n```",
        "a? | b",
    ],
)
def test_what_only_files_or_routes_a_question_is_left_out(pairs, text):
    assert pairs("a.txt", text) == [("a?", "b")]


def test_a_list_of_wordings_before_an_answer_is_no_dialogue(pairs):
    assert pairs("a.json", '[[["hi", "hey"], "yo"]]') == [("hi", "yo"), ("hey", "yo")]
