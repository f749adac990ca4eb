import time

import pytest

PAIRS = [("Hi there", "Hello, you"), ("Un café?", "no")]
ROWS = 'Hi there,"Hello, you"\nUn café?,no\n'


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "question,answer\n" + ROWS,
        "\ufeff QUESTIONS ,Bot_Response\r\n" + ROWS.replace("\n", "\r\n"),
        "Our FAQ,\nExported:,today\n\nprompt,reply\n,\n" + ROWS + ",\n\n",
        "Column1,Column2\n" + ROWS,
        "Frage,Antwort\n" + ROWS + "Frage,Antwort\n",
        ROWS.replace("é", "e\u0301"),
        "Hi there;Hello, you\nUn café?;no",
        "sep=;\nq;a\nHi there;Hello, you\nUn café?;no",
        "Hi there|Hello, you\nUn café?|no",
        "Hi there\tHello, you\nUn café?\tno",
        'Hi there, "Hello, you"\nUn café?, no',
        '0,Hi there,"Hello, you"\n1,Un café?,no',
        ',answer,context,question\n0,"Hello, you",x,Hi there\n1,no,y,Un café?',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(pairs, text):
    assert pairs("faq.csv", text) == PAIRS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "hi\thello"),
        ("a.txt", "hi\thello"),
        ("a", "hi\thello"),
        ("a.csv", "hi,hello"),
        ("a.txt", "hi;hello"),
    ],
)
def test_one_row_is_a_pair(pairs, name, text):
    assert pairs(name, text) == [("hi", "hello")]


def test_quotation_marks_in_a_plain_tsv_stay_text(pairs):
    rows = [('"Deal or no deal"', 'a 5" nail'), ('"Well', 'yes," he said')]
    assert pairs("a.tsv", "\n".join(map("\t".join, rows))) == rows


def test_a_tsv_that_csv_would_write_is_unquoted(pairs):
    assert pairs("a.txt", 'hi\t"say ""a\tb"""\nbye\tok') == [("hi", 'say "a\tb"'), ("bye", "ok")]


@pytest.mark.parametrize(
    ("text", "prompt", "reply"),
    [("id,Fix,Issue\n7,b,c", "issue", "fix"), ("x,b,c", "3", "2"), ("answer,q\nb,c", "2", "1")],
)
def test_columns_can_be_named_or_numbered(pairs, text, prompt, reply):
    assert pairs("a.csv", text, prompt_column=prompt, reply_column=reply) == [("c", "b")]


def test_a_row_split_in_the_wrong_place_is_counted_and_not_cut(load):
    corpus = load("a.csv", "question,answer\nhi,hello\nbye,well, goodbye\n")
    assert corpus.pair_count == 1
    assert "extra cells" in corpus.notices()[0] and corpus.notices()[0].endswith("line 3")


@pytest.mark.parametrize("header", ["pertanyaan,jawaban", "Câu hỏi,Trả lời", "ΕΡΏΤΗΣΗ,Απάντηση"])
def test_a_header_in_another_language_is_no_pair(pairs, header):
    assert pairs("a.csv", f"{header}\n{ROWS}") == PAIRS


def test_a_first_row_that_stands_out_as_labels_is_refused_unless_it_greets(refusal, pairs):
    assert "may be a header" in refusal("a.csv", "galdera,erantzuna\n" + ROWS * 3)
    assert pairs("a.csv", "hello,hey\n" + ROWS * 3)[0] == ("hello", "hey")


@pytest.mark.parametrize(
    "header",
    ["Question 1,Question 2", "question,question.1", "Q1,Q2", "Question,Alternative question 1"],
)
def test_each_question_column_is_a_wording(pairs, header):
    text = f"{header},answer\nhi,hey,yo\nbye,,ciao"
    assert pairs("a.csv", text) == [("hi", "yo"), ("hey", "yo"), ("bye", "ciao")]


@pytest.mark.parametrize(
    "text",
    [
        "question,answer,question 2,answer 2\nhi,yo,bye,ciao",
        "Question #,Question,Answer\n1,hi,yo",
        "question (English),question (French),answer\nhi,salut,yo",
        "| Question | Answer |\n|---|:--:|\n| hi | yo |",
        "7\thi\t8\tyo",
        "Human;AI\n###;###\nhi;yo",
        "hi,yo\n===,===",
    ],
)
def test_what_only_looks_like_a_prompt_is_left_out(pairs, text):
    assert pairs("a.csv", text) == [("hi", "yo")]


@pytest.mark.parametrize("subject", ["input", "context"])
def test_an_instruction_keeps_its_subject(pairs, subject):
    text = f"instruction,{subject},output\nAdd,1+1,2\nGreet,,hi"
    assert pairs("a.csv", text) == [("Add\n1+1", "2"), ("Greet", "hi")]


@pytest.mark.parametrize(("name", "separator"), [("a.tsv", "\t"), ("a.csv", ",")])
def test_a_long_quoted_cell_is_read_whole(pairs, name, separator):
    long = "a line\n" * 30_000 + "the end"
    assert pairs(name, f'hi{separator}"{long}"') == [("hi", long)]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", "Question,Our take\n" + ROWS, "line 1: this row (Question, Our take) may be"),
        ("a.csv", "Ann,hi there!\nBo,yo!\nAnn,bye!\nBo,ciao!", "seems to name speakers"),
        ("a.csv", "hi,yo\nquestion,answer\n" + ROWS, "line 2: this row (question, answer) looks"),
        ("a.csv", "hi,hello,greeting\nbye,ciao,leaving", "data.prompt_column"),
        ("a.csv", 'hi,hello\nbye,"never closed\nmore,rows', "line 2: this row is not valid CSV"),
        ("a.csv", "question,answer\n", "no pairs"),
        ("a.tsv", "hi\nwell, yes\nbye", "no row has both"),
        ("a.txt", "Hi, Ann\nHello, Bo", "data.format=csv"),
        ("a.tsv", "1\teng\tGo.\n2\tfra\tVa !\n3\teng\tRun.", "by id and language"),
        ("a.xlsx", "question,answer", "can't be unpacked"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(refusal, name, text, words):
    assert words in refusal(name, text)


def test_a_missing_named_column_lists_those_present(refusal):
    assert "has: foo, bar" in refusal("a.csv", "foo,bar\n" + ROWS, prompt_column="issue")


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("a.csv", ("你好", "嗨")),
        ("a.csv", ("おはよう", "おはようございます")),
        ("a.csv", ("love you", "me too")),
        ("a.csv", ("Danke", "Bitte")),
        ("a.txt", ("Parking", "Free")),
    ],
)
def test_a_short_first_pair_is_not_taken_for_a_header(pairs, name, first):
    rows = [first, *[("Is it far?", "Not at all.")] * 6]
    assert pairs(name, "\n".join(map("\t".join, rows))) == rows


def test_what_follows_tatoebas_credit_is_left_out(pairs):
    assert pairs("a.tsv", "Sit.\tSiéntate.\tCC-BY 2.0 (France)\t5\t0") == [("Sit.", "Siéntate.")]


@pytest.mark.parametrize(("row", "prompt"), [("{1},{2}\n", 1), ("{0},{1},{2}\n", 2)])
def test_the_refusal_of_a_doubtful_first_row_names_settings_that_work(refusal, pairs, row, prompt):
    rows = [("who", "me"), ("Is it far?", "No."), ("Why not?", "It moved.")]
    text = "".join(row.format(at, *one) for at, one in enumerate(rows))
    assert f"prompt_column={prompt} and data.reply_column={prompt + 1}" in refusal("a.csv", text)
    assert pairs("a.csv", text, prompt_column=str(prompt), reply_column=str(prompt + 1)) == rows
    assert pairs("a.csv", text, prompt_column="who", reply_column="me") == rows[1:]


def test_a_doubtful_first_row_of_a_text_file_is_pointed_out(load):
    assert "may be a header" in load("a.txt", "who\tme" + "\nFar?\tNo." * 2).notices()[0]


def test_a_row_of_very_many_cells_is_no_slow_search_for_a_header(pairs):
    started = time.process_time()
    assert pairs("a.csv", "question,answer" + "," * 500_000 + "\nhi,yo") == [("hi", "yo")]
    assert time.process_time() - started < 1
