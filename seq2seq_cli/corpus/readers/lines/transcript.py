"""Lines of `Speaker: text`, or of `Q:` and `A:`, with blank lines between conversations."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, takewhile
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
    r"\*{0,2}(?P<name>[^\W\d])\d{0,4}\*{0,2}(?: ?[:：]|(?<![a-z])(?:[.)]| -) )\*{0,2}(?P<text>.*)"
)
# Of `question` and `answer` in a dozen languages, and of `user` and `bot` or `input` and `output`.
_INITIALS = ("pr", "qr", "fa", "va", "dr", "po", "fs", "sc", "tj", "во", "سج", "ub", "ua", "io")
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
    if _is_faq(sample) or _initials(sample):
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
    initials = _initials(source.sample)
    if speaker_named(source.settings.speaker or "") in initials:
        initials = {}
    elif initials:
        labels = " and ".join(f"{letter.upper()}:" for letter in initials)
        yield Note("", f"Files whose {labels} mark prompts and replies (if people, name them)")
    is_faq = bool(initials) or _is_faq(source.sample)
    with_bot = is_faq or has_roles(names)
    is_double_spaced = all(len(block) == 1 for block in paragraphs(source))
    # Beside a user and a bot, `Note: ...` is part of what one of them says.
    speakers = USERS | BOTS | {"system"} if with_bot else names
    turns = _turns(source, speakers, initials, is_faq)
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
    source: Source, speakers: set[str], initials: dict[str, str], is_faq: bool
) -> Iterator[_Turn]:
    turn = _Turn("", [], [])
    for place, line in source.placed_lines():
        speech = _speech(line)
        label = marks.label(line) if is_faq else None
        # Within an answer, `a) ...` is an item of a list.
        if label and (label.is_question or speech or turn.speaker == "q"):
            speech = Speech("q" if label.is_question else "a", label.text)
        elif initials and (marked := _speech(line, _INITIAL)) and marked.speaker in initials:
            speech = Speech(initials[marked.speaker], marked.text)
        if speech and speech.speaker in speakers:
            yield turn
            turn = _Turn(speech.speaker, [place], [speech.text])
        else:
            turn.places.append(place)
            turn.lines.append(line)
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


def _initials(sample: list[str]) -> dict[str, str]:
    """The roles of `P:` and `R:` or their like. Were they people, the pairs would still be true."""
    speeches = (_speech(line, _INITIAL) or _speech(line) for line in sample)
    names = Counter(one.speaker for one in speeches if one)
    letters = "".join(name for name in names if len(name) == 1)  # in the order that they speak
    if letters not in _INITIALS or {name for name, _ in names.most_common(2)} != set(letters):
        return {}
    return dict(zip(letters, "qa", strict=True)) if _is_dense(names[letters[1]], sample) else {}


def _is_dense(answers: int, sample: list[str]) -> bool:
    return answers > 2 or 20 * answers >= len(sample)


def _speech(line: str, pattern: re.Pattern[str] = _SPEECH) -> Speech | None:
    match = pattern.fullmatch(line)
    return Speech(match["name"].casefold(), match["text"]) if match else None


def _count_names(lines: Iterable[str]) -> Counter[str]:
    return Counter(speech.speaker for speech in map(_speech, lines) if speech)
