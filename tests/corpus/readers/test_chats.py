import csv
import io
import json
import zipfile
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

START = datetime(2024, 1, 31, 23, 58, tzinfo=UTC)
# Minutes from the start, who wrote, and what; None for an attachment.
CHAT = [
    (0, "Ann", "hi"),
    (1, "Ann", "coming: or not?\nsay"),
    (2, "Zoë 🚲", None),
    (3, "Zoë 🚲", "oui, à 8"),
    (4, "Ann", "good"),
    (724, "Zoë 🚲", "lunch?"),
    (783, "Ann", "yes"),
]
PAIRS = [("hi\ncoming: or not?\nsay", "oui, à 8"), ("oui, à 8", "good"), ("lunch?", "yes")]


def timed(chat):
    return [(START + timedelta(minutes=minutes), who, text) for minutes, who, text in chat]


def log(stamp, attachment="<Media omitted>", above=""):
    def write(chat):
        lines = (f"{at:{stamp}}{who}: {text or attachment}\n" for at, who, text in timed(chat))
        return "a.txt", above + "".join(lines)

    return write


def records(record, order=list):
    return lambda chat: (
        "a.json",
        json.dumps({"messages": order([record(*one) for one in timed(chat)])}),
    )


def meta(at, who, text):
    fields = {"sender_name": who, **({"content": text} if text else {})}
    escaped = {key: value.encode().decode("latin-1") for key, value in fields.items()}
    return escaped | {"timestamp_ms": int(1000 * at.timestamp()), "reactions": []}


def telegram(at, who, text):
    pieces = [text[:1], {"type": "bold", "text": text[1:]}] if text else ""
    return {"type": "message", "date": at.isoformat(), "from": who, "text": pieces}


def discord(at, who, text):
    kind = "Default" if text else "GuildMemberJoin"
    return {
        "type": kind,
        "timestamp": at.isoformat(),
        "content": text or "x",
        "author": {"name": who},
    }


def discord_text(chat, stamp="%m/%d/%Y %I:%M %p"):
    extras = "\n{Attachments}\nhttps://x.test/a.png"
    blocks = (f"[{at:{stamp}}] {who}\n{text or extras}\n\n" for at, who, text in timed(chat))
    return "a.txt", "{0}\nGuild: x\n{0}\n\n{1}{0}\nExported\n{0}".format("=" * 62, "".join(blocks))


def table(chat, day="%d/%m/%y"):
    rows = [(f"{at:{day}}", f"{at:%H:%M}", who, text) for at, who, text in timed(chat)]
    csv.writer(text := io.StringIO()).writerows(
        [("Date", "Time", "Sender", "Message"), *rows[::-1]]
    )
    return "a.csv", text.getvalue()


def json_lines(chat):
    rows = ({"user": who, "text": text, "ts": at.timestamp()} for at, who, text in timed(chat))
    return "a.jsonl", "\n".join(map(json.dumps, rows))


def zipped(chat):
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr("WhatsApp Chat with Ann.txt", EXPORTS["android"](chat)[1])
        archive.writestr("prices.csv", "question,answer\nsent,along")
    return "a.zip", saved.getvalue()


EXPORTS = {
    "android": log("%d/%m/%y, %H:%M - ", above='31/01/24, 23:50 - Ann created group "a: b"\n'),
    "android, US": log("%m/%d/%y, %I:%M\u202f%p - ", "IMG-1-WA1.jpg (file attached)"),
    "android, German": log("%d.%m.%y, %H:%M - ", "Diese Nachricht wurde gelöscht."),
    "android, Indonesian": log("%d/%m/%y %H.%M - ", "<Media tidak disertakan>"),
    "android, Canadian French": log("%Y-%m-%d %H h %M - "),
    "android, Vietnamese": log("%H:%M, %d/%m/%Y - "),
    "ios": log("\u200e[%Y-%m-%d, %I:%M:%S %p] ", "\u200eBild weggelassen"),
    "ios document": log(
        "[%d.%m.%y %H:%M:%S] ", "a.pdf • \u200e3 Seiten \u200eDokument weggelassen"
    ),
    "web": log("[%H:%M, %d/%m/%Y] "),
    "zip": zipped,
    "instagram": records(meta, order=lambda messages: messages[::-1]),
    "telegram": records(telegram),
    "discord": records(discord),
    "discord text": discord_text,
    "older discord text": lambda chat: discord_text(chat, "%d-%b-%y %I:%M %p"),
    "table": table,
    "table with named months": lambda chat: table(chat, "%B %d, %Y"),
    "json lines": json_lines,
}


@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_of_a_chat_gives_the_same_pairs(pairs, export):
    assert pairs(*EXPORTS[export](CHAT)) == PAIRS


@pytest.mark.parametrize("export", ["android, US", "instagram", "table"])
@given(gaps=st.lists(st.sampled_from([1, 59, 180, 181, 720, 1440]), max_size=8))
def test_only_a_long_silence_parts_two_messages(pairs, export, gaps):
    gaps = [1, *gaps]
    chat = [(sum(gaps[:at]), ("Ann", "Bo")[at % 2], f"m{at}") for at in range(len(gaps) + 1)]
    near = [(f"m{at}", f"m{at + 1}") for at, gap in enumerate(gaps) if gap <= 180]
    assert pairs(*EXPORTS[export](chat)) == near


@pytest.mark.parametrize("export", EXPORTS)
def test_one_person_can_be_the_bot(pairs, export):
    assert pairs(*EXPORTS[export](CHAT), speaker="ZOË 🚲") == PAIRS[:1]


def test_a_speaker_who_never_speaks_is_refused_with_those_who_do(refusal):
    assert "one of: ann, bo" in refusal("a.txt", "Ann: a\nBo: b\nAnn: c", speaker="Cy")


@pytest.mark.parametrize("text", ["hi\tyo", "You: hi\nBot: yo"])
def test_the_speaker_leaves_test_data_and_corrections_alone(pairs, text):
    assert pairs("a.txt", text, speaker="Ann") == [("hi", "yo")]


@pytest.mark.parametrize(
    ("message", "typed"),
    [
        ("yo <This message was edited>", "yo"),
        ("IMG-1.jpg (file attached)\nyo", "yo"),
        ("yo \u200eimage omitted", "yo"),
        ("<3 video call?", "<3 video call?"),
        ("I left the group", "I left the group"),
        ("see a.pdf (page 3)", "see a.pdf (page 3)"),
    ],
)
def test_what_was_typed_beside_a_notice_is_kept(pairs, message, typed):
    assert pairs(*EXPORTS["android"]([(0, "Ann", "hi"), (1, "Bo", message)])) == [("hi", typed)]


@pytest.mark.parametrize(
    "text",
    [
        "conversation_id,role,content\n1,user,hi\n2,user,a\n1,agent,yo\n2,agent,b\n1,user,thanks",
        "dialogue_id,text\n1,hi\n1,yo\n,\n2,a\n2,b",
        "session,agent,message\n1,agent_1,hi\n1,agent_2,yo\n2,agent_1,a\n2,agent_2,b",
    ],
)
def test_a_table_keeps_its_conversations_apart(pairs, text):
    assert pairs("a.csv", text) == [("hi", "yo"), ("a", "b")]


def test_a_table_of_quotations_is_no_chat(refusal):
    text = "author,text\n" + "".join(f"Writer {n},Saying {n}\n" for n in range(9))
    assert "another author" in refusal("a.csv", text)


def test_dated_messages_of_a_user_and_a_bot_are_taken_as_written(pairs):
    turns = [("user", "2024-01-01", "a"), ("user", "2024-01-02", "b"), ("assistant", "", "null")]
    messages = [dict(zip(("role", "timestamp", "content"), one, strict=True)) for one in turns]
    assert pairs("a.json", json.dumps(messages)) == [("b", "null")]


@pytest.mark.parametrize(
    ("morning", "evening"),
    [("da manhã", "da noite"), ("de la mañana", "de la noche"), ("ÖÖ", "ÖS")],
)
def test_a_twelve_hour_clock_may_name_the_time_of_day(pairs, morning, evening):
    text = "".join(
        f"1/2/24, 9:00 {when} - {who}: {who}\n" for when in (morning, evening) for who in "ab"
    )
    assert pairs("a.txt", text) == [("a", "b")] * 2


@pytest.mark.parametrize("export", [telegram, discord])
def test_a_message_that_quotes_another_answers_that_one(pairs, export):
    chat = [(0, "Ann", "six?"), (1, "Bo", "ok"), (2, "Cy", "late"), (999, "Ann", "why")]
    messages = [export(*one) | {"id": at + 1} for at, one in enumerate(timed(chat))]
    for message, quoted in zip(messages[1:], (1, 1, 3), strict=True):
        message |= (
            {"reply_to_message_id": quoted}
            if export is telegram
            else {"reference": {"messageId": quoted}}
        )
    expected = [("six?", "ok"), ("six?", "late"), ("late", "why")]
    assert pairs("a.json", json.dumps({"messages": messages})) == expected


@pytest.mark.parametrize(
    ("extra", "is_typed"),
    [
        ({"share": {"link": "https://x.test/reel/1"}}, False),
        ({"share": {"link": "https://x.test/stories/1"}}, True),
        ({"reactions": [{"actor": "Bo", "timestamp": int(START.timestamp()) + 60}]}, False),
        ({"reactions": [{"actor": "Ann", "timestamp": int(START.timestamp()) + 60}]}, True),
        ({"forwarded_from": "News"}, False),
    ],
)
def test_a_record_tells_what_was_not_typed_in_any_language(pairs, extra, is_typed):
    chat = timed([(0, "Ann", "hi"), (1, "Bo", "Envoyé."), (2, "Bo", "yo")])
    messages = [meta(*chat[0]), meta(*chat[1]) | extra, meta(*chat[2])]
    assert pairs("a.json", json.dumps(messages)) == [("hi", "Envoyé.\n" * is_typed + "yo")]


def test_a_turn_with_a_cell_missing_is_skipped_and_a_time_finds_its_date(load):
    rows = "A,t,hi,2024/06/15,08:00\ncall,0:32,2024/06/15,08:01\nB,t,yo,2024/06/15,08:02\n"
    corpus = load("a.csv", f"sender,type,content,date,timestamp\n{rows}A,t,so,2024/06/16,08:03")
    assert corpus.pairs() == [(("hi",), "yo")] and "missing cells: 1" in str(corpus.notices())
