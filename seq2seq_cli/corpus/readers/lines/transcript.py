"""Lines of `Speaker: text`, or of `Q:` and `A:`, with blank lines between conversations."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, product, takewhile
from typing import NamedTuple

from seq2seq_cli.corpus.readers.findings import Findings, Note, RawPair
from seq2seq_cli.corpus.readers.lines import marks
from seq2seq_cli.corpus.readers.lines.plain import paragraphs
from seq2seq_cli.corpus.readers.source import Source
from seq2seq_cli.corpus.readers.speakers import (
    BOTS,
    USERS,
    Speech,
    dialogue_of,
    has_roles,
    speaker_named,
)
from seq2seq_cli.corpus.readers.words import asks

_TIME_STAMP = r"(?:\[[\d\s:/.,apm-]{4,30}\]\s*|\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)? (?:- )?)?"
_NAME = r"#?[^\W\d][\w.'#-]{0,24}(?: [\w.'#-]{1,24}){0,2}"
# The look-ahead keeps the colons of 10:30 and https:// from ending a name.
_SPEECH = re.compile(
    rf"\s*{_TIME_STAMP}(?P<bold>\*\*)?(?P<name>{_NAME})(?(bold)(?::\*\*|\*\*:)"
    r"| ?(?:：|:(?!//|(?<=\d:)\d)))(?P<text>.*)",
    re.IGNORECASE,
)
_FILING = re.compile(
    r"\s*+([ck]at[eé]gor(y|ie|[ií]a)|tags?|keywords|topic|tema|intent|id|pala[bv]ras.c[lh]ave"
    r"|mots.clés|(stich|schlag)wörter|категория|теги|тема|ключи|ключевые слова|分类|关键词) ?[:：]",
    re.IGNORECASE,
)
_FIELD_NAMES = ("name", "email", "title", "date", "id", "category", "intent", "tag", "url", "type")
_INITIAL = re.compile(  # `P:`, `P1.` or `P -`; but `d)` is an item of a list
    rf"\s*+{_TIME_STAMP}"
    r"\*{0,2}(?P<name>[^\W\d])\d{0,4}\*{0,2}(?: ?[:：]|(?<![a-fiv])(?:[.)]| -) )\*{0,2}(?P<text>.*)"
)
# The initials of `question` and `answer` in several languages, `user` and `bot`, and the like.
_LABELS = (
    *map(tuple, ("pr", "qr", "fa", "va", "dr", "po", "во", "سج", "ub", "ua", "io")),
    *product(("query", "request", "instruction", "pattern"), ("response", "reply", "output")),
    ("query", "answer"),
    ("tanya", "jawab"),
)
_MOST_WHO_SPEAK_ONCE = 3  # more names than this, none of which recurs, are those of fields


class _Turn(NamedTuple):
    speaker: str  # empty for the lines above the first speaker
    places: list[str]
    lines: list[str]  # up to the next speaker, blank ones too

    @property
    def has_gap(self) -> bool:
        return not all(map(str.strip, self.lines[1:]))


def fits(sample: list[str]) -> bool:
    if all(map(_has_tab_after_text, sample)):
        return False
    if _is_faq(sample):  # a document, if its questions are headings
        asked = [line for line in sample if (label := marks.label(line)) and label.is_question]
        return 2 * sum(bool(marks.HEADING.match(line)) for line in asked) <= len(asked)
    if _roles(sample):
        return True
    above = takewhile(lambda line: not _speech(line), sample)
    if any(marks.HEADING.match(line) and asks(line) for line in above):
        return False  # the speakers are in an example, within a document's answer
    names = _count_names(sample)
    if has_roles(set(names)):  # a bot's answers may run over many lines
        return 10 * sum(names[role] for role in USERS | BOTS) >= len(sample)
    if 4 * sum(names[name] for name in _FIELD_NAMES) >= len(sample):
        return False
    recurring = sum(count for count in names.values() if count > 1)
    are_people = recurring > 0 or len(names) <= _MOST_WHO_SPEAK_ONCE
    is_all_speech = names.total() == len(sample) and are_people
    return len(names) > 1 and (2 * recurring > len(sample) or is_all_speech)


def read(source: Source) -> Findings:
    names = set(_count_names(source.lines()))
    roles = _roles(source.sample)
    if speaker_named(source.settings.speaker or "") in roles:
        roles = {}
    elif roles:
        labels = " and ".join(f"{name.title()}:" for name in roles)
        yield Note("", f"Files whose {labels} are taken for question and answer")
    is_faq = bool(roles) or _is_faq(source.sample)
    with_bot = is_faq or has_roles(names)
    is_double_spaced = all(len(block) == 1 for block in paragraphs(source))
    # Beside a user and a bot, `Note: ...` is part of what one of them says.
    speakers = USERS | BOTS | {"system"} if with_bot else names
    turns = _turns(source, speakers, roles, is_faq)
    start = ""
    speeches: list[Speech] = []
    wordings: list[str] = []
    for turn, following in pairwise(chain(turns, [_Turn("", [], [])])):
        own = _own_length(turn, bool(following.speaker), is_faq, with_bot or is_double_spaced)
        yield from _notes(turn, own)
        if not turn.speaker:
            continue
        text = "\n".join(line for line in turn.lines[:own] if line.strip() or not is_double_spaced)
        if is_faq and turn.speaker == following.speaker == "q" and len(turn.lines) == 1:
            wordings.append(text)
            continue
        if turn.speaker == "a":
            yield from (RawPair(turn.places[0], wording, text) for wording in wordings)
        start = start if speeches else turn.places[0]
        speeches.append(Speech(turn.speaker, text))
        is_closed = any(map(str.strip, turn.lines[own:])) or (turn.has_gap and not is_double_spaced)
        awaits_reply = with_bot and turn.speaker in USERS and following.speaker in BOTS
        if not awaits_reply:
            wordings = []
        if not following.speaker or (is_closed and not awaits_reply):
            yield from dialogue_of(start, speeches)
            speeches = []


def _turns(
    source: Source, speakers: set[str], roles: dict[str, str], is_faq: bool
) -> Iterator[_Turn]:
    turn, is_quoted = _Turn("", [], []), False
    for place, line in source.placed_lines():
        speech = _speech(line)
        label = marks.label(line) if is_faq else None
        # Within an answer, `a) ...` is an item of a list.
        if label and (label.is_question or speech or turn.speaker == "q"):
            speech = Speech("q" if label.is_question else "a", label.text)
        elif roles and (marked := _speech(line, _INITIAL) or speech) and marked.speaker in roles:
            speech = Speech(roles[marked.speaker], marked.text)
        if speech and speech.speaker in speakers:
            yield turn
            turn = _Turn(speech.speaker, [place], [speech.text])
            is_quoted = bool(marks.QUOTE.match(line))
        else:
            turn.places.append(place)
            turn.lines.append(marks.QUOTE.sub("", line) if is_quoted else line)
    yield turn


def _own_length(turn: _Turn, has_sequel: bool, is_faq: bool, spans_gaps: bool) -> int:
    """How many of the lines below a speaker's name are what that speaker said."""
    if not turn.speaker:
        return 0
    lines = marks.above_footer(turn.lines) if is_faq and not has_sequel else turn.lines
    for at, line in marks.outside_code(lines):
        is_section_end = is_faq and (marks.HEADING.match(line) or _FILING.match(line))
        if at and (is_section_end or not (spans_gaps or line.strip())):
            lines = lines[:at]
            break
    return max(1, marks.own_length(lines, has_sequel))


def _notes(turn: _Turn, own: int) -> Findings:
    for at, (place, line) in enumerate(zip(turn.places, turn.lines, strict=True)):
        if line.strip() and at >= own and not marks.RULE.match(line):
            yield Note(place, "Lines skipped for having no speaker")
        elif line.strip() and 0 < at < own:
            yield Note(place, "Lines without a speaker joined to the turn above")


def _has_tab_after_text(line: str) -> bool:
    """Whether this is a row such as `Q: hi<TAB>A: hello`, unlike `Ann:<TAB>hi`."""
    before, tab, _ = line.strip().partition("\t")
    speech = marks.label(before) or _speech(before)
    return bool(tab) and (speech is None or bool(speech.text.strip()))


def _is_faq(sample: list[str]) -> bool:
    """Whether questions are labelled, and a labelled answer follows every few of them."""
    kinds = [label.is_question for label in map(marks.label, sample) if label]
    answered = sum(asked and not then for asked, then in pairwise(kinds))
    return answered > 0 and 6 * answered >= sum(kinds) and _is_dense(answered, sample)


def _roles(sample: list[str]) -> dict[str, str]:
    """Those of `P:` and `R:` or their like. Were these people, the pairs would still be true."""
    lines = (line for line in sample if not _FILING.match(line))
    speeches = list(filter(None, (_speech(line, _INITIAL) or _speech(line) for line in lines)))
    names = Counter(one.speaker for one in speeches)
    commonest = {name for name, _ in names.most_common(2)}
    has_third = any(len(name) == 1 for name in _count_names(sample).keys() - commonest)
    for asker, answerer in _LABELS:
        if commonest == {asker, answerer} and _is_dense(names[answerer], sample):
            asked = sum(asks(one.text) for one in speeches if one.speaker == asker)
            if not has_third or asked >= 0.8 * names[asker]:
                return {asker: "q", answerer: "a"}
    return {}


def _is_dense(answers: int, sample: list[str]) -> bool:
    return answers > 2 or 20 * answers >= len(sample)


def _speech(line: str, pattern: re.Pattern[str] = _SPEECH) -> Speech | None:
    match = pattern.fullmatch(line)
    return Speech(match["name"].casefold(), match["text"]) if match else None


def _count_names(lines: Iterable[str]) -> Counter[str]:
    return Counter(speech.speaker for speech in map(_speech, lines) if speech)
