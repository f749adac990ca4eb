import datetime
import io

import openpyxl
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


def test_a_first_row_that_stands_out_as_labels_is_pointed_out(load):
    assert "may be a header" in load("a.csv", "Caller,Desk\n" + ROWS * 3).notices()[0]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", "Question,Our take\n" + ROWS, "line 1: this row (Question, Our take) may be"),
        ("a.csv", "speaker,text\nAnn,hi\nBo,yo", "may be a header"),
        ("a.csv", "hi,yo\nquestion,answer\n" + ROWS, "line 2: this row (question, answer) looks"),
        ("a.csv", "hi,hello,greeting\nbye,ciao,leaving", "data.prompt_column"),
        ("a.csv", 'hi,hello\nbye,"never closed\nmore,rows', "line 2: this row is not valid CSV"),
        ("a.csv", "question,answer\n", "no pairs"),
        ("a.tsv", "hi\nwell, yes\nbye", "no row has both"),
        ("a.txt", "Hi, Ann\nHello, Bo", "data.format=csv"),
        ("a.xlsx", "question,answer", "can't be unpacked"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(refusal, name, text, words):
    assert words in refusal(name, text)


def test_a_missing_named_column_lists_those_present(refusal):
    assert "has: foo, bar" in refusal("a.csv", "foo,bar\n" + ROWS, prompt_column="issue")


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_spreadsheet_cells_read_as_typed(pairs):
    shown = {1999: "1999", 2.5: "2.5", True: "TRUE", datetime.time(10, 30): "10:30"}
    shown[datetime.date(2024, 5, 1)] = "2024-05-01"
    rows = [["Our FAQ"], [], ["Question", "Answer"], *(["when", value] for value in shown)]
    assert [reply for _, reply in pairs("a.xlsx", workbook(faq=rows))] == list(shown.values())


def test_every_sheet_with_a_header_is_read_and_the_others_are_named(load):
    table = [["question", "answer"], *PAIRS]
    corpus = load("a.xlsx", workbook(about=[["Made by", "Ann"]], one=table, two=table))
    assert corpus.pair_count == 4
    assert corpus.notices()[0].endswith("sheet about")


def test_sheets_that_are_splits_are_not_merged(refusal):
    table = [["question", "answer"], *PAIRS]
    assert "(test, train)" in refusal("a.xlsx", workbook(train=table, test=table))
