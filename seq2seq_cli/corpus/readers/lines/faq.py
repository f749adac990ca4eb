"""A FAQ written as a document, in Markdown or plain text: each question, then its answer."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby, islice, pairwise
from textwrap import dedent

from markdown_it import MarkdownIt

from seq2seq_cli.corpus.readers.findings import Findings, Note, RawDialogue
from seq2seq_cli.corpus.readers.lines import marks
from seq2seq_cli.corpus.readers.lines.questions import Document, Mark
from seq2seq_cli.corpus.readers.source import NotACorpus, Source
from seq2seq_cli.corpus.readers.words import asks, ends_asking

_SAMPLE_LINES = 400
_LONGEST_USUAL_ANSWER = 60  # in lines; questions any rarer are strays in a file of turns
_LONGEST_STYLED_QUESTION = 500
_TITLE = re.compile(
    r"(?<![a-z])faq|frequently asked|\bq ?& ?a\b|foire aux questions|常见问题|よくある質問"
    r"|(questions|preguntas|perguntas|domande) fr[eé][cq]uent|(gestellte|häufige) fragen",
    re.IGNORECASE,
)
_DIALOGUE_TITLE = re.compile(r"(dialog(ue)?|conversation|chat|scene) #?\d", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\s*---\n\w+:.{0,5000}?\n---\n", re.DOTALL)
_COMMENT = re.compile(r"^ *<!--.*?(?:-->|\Z)", re.DOTALL | re.MULTILINE)
_FOLDED = re.compile(r"<summary\b[^<>]{0,200}>.{1,400}?</summary>", re.DOTALL)
_ANCHORS_AND_TAGS = re.compile(r"\{#[\w-]+\}$|</?(?:a|b|strong|em|i|code|h\d)\b[^<>]*>")
_NUMBER = re.compile(r"\A\(?\d{1,6}(?:\.\d{1,3})*[.)、．）](?: +|(?!\d))")
_TIGHT_HEADING = re.compile(r"^(#{2,6})(?=[^\s#].*[?？] *$)", re.MULTILINE)
_WRAPPERS = re.compile(r"\A(?:<br ?/?>\s*)*(?:<p>)?|(?:</p>)?(?:</details>)?\Z")
_LEAD = re.compile(r"^(?:[-*•:→>]|[-=]>) ", re.MULTILINE)
_IDENTIFIER = re.compile(r"[^\s_:/]+[_:/]\S+")  # as in the headings of Rasa's old Markdown
_INLINE = MarkdownIt("commonmark", {"html": False})


def fits(source: Source) -> bool:
    """Whether a text file that could be bare lines is a FAQ."""
    document = _document(list(islice(source.lines(), _SAMPLE_LINES)))
    count = len(_questions(source, document))
    is_dense = _LONGEST_USUAL_ANSWER * count >= len(source.sample)
    return is_dense and count >= (1 if document.headings else 2)


def read(source: Source) -> Findings:
    document = _document(list(source.lines()))
    questions = document.with_strays(_questions(source, document))
    if not questions and source.settings.format == "faq":
        questions = document.leaves()
    if not questions:
        fix = "Write each as a heading that ends in `?`, with its answer below."
        leaves = document.leaves()
        if len(leaves) > 1 and not any(_IDENTIFIER.fullmatch(leaf.text) for leaf in leaves):
            fix = f"If headings such as `{leaves[0].text[:40]}` are prompts, set data.format=faq."
        raise NotACorpus(f"{source.path}: no question with an answer was found. {fix}")
    read_up_to = 0
    for question, end in _sections(document, questions):
        yield from _skipped(document, read_up_to, question.start)
        lines = [question.rest, *document.lines[question.end : end]]
        if question is questions[-1]:
            lines = marks.above_footer(lines)
        # Where titles are headings, a short last line is the answer's own.
        own = marks.own_length(lines, end < len(document.lines) and len(document.headings) < 2)
        read_up_to = question.end + max(0, own - 1)
        turns = _undressed(question.text), _answer(lines[:own])
        yield RawDialogue(f"line {question.start + 1}", turns)
    yield from _skipped(document, read_up_to, len(document.lines))


def _document(lines: list[str]) -> Document:
    def blank(match: re.Match[str]) -> str:
        return "\n" * match[0].count("\n")  # keeps the lines' numbers

    text = "\n".join(lines).replace("\xa0", " ")  # Markdown's marks need a plain space
    text = _FOLDED.sub(lambda fold: " ".join(fold[0].split()) + blank(fold), text)
    text = _TIGHT_HEADING.sub(r"\1 ", text)
    if front_matter := _FRONT_MATTER.match(text):
        text = blank(front_matter) + text[front_matter.end() :]
    return Document(_COMMENT.sub(blank, text).split("\n"))


def _is_plainly_a_faq(source: Source, document: Document) -> bool:
    """Whether a line that asks may be taken for a question; in a dialogue, many lines ask."""
    title = source.sample[0] if source.sample else ""
    if len(document.headings) > 1 or marks.HEADING.match(title):
        return not any(_DIALOGUE_TITLE.match(heading.text) for heading in document.headings)
    if source.settings.format == "faq":
        return True
    if len(title) < 80 and _TITLE.search(title) and not asks(title):
        return True
    runs = groupby(map(str.strip, document.lines[:_SAMPLE_LINES]), bool)
    blocks = [list(run) for has_text, run in runs if has_text]
    if _only_openings_ask(blocks):
        return True
    if len(blocks) == 1 or {len(one) for one in blocks[:-1]} == {2}:  # right as bare lines
        return False
    takes_turns = {len(one) for one in blocks} == {1} and all(map(asks, source.sample[::2]))
    return takes_turns or bool(_TITLE.search(source.name))


def _only_openings_ask(blocks: list[list[str]]) -> bool:
    """Whether each paragraph opens with its one question, and is no dialogue by its layout."""
    long = [block for block in blocks if len(block) > 1]
    if len(long) < 2 or not all(ends_asking(one[0]) and not asks("".join(one[1:])) for one in long):
        return False
    has_titles = any(len(one) == 1 and not asks(one[0]) for one in blocks)
    is_wrapped = all(one[0][0].isupper() for one in long) and any(
        len(line) > 60 and line[-1].isalpha() and then[0].islower()
        for one in long
        for line, then in pairwise(one)
    )
    return has_titles or is_wrapped or all(any(map(_LEAD.match, one[:2])) for one in long)


def _questions(source: Source, document: Document) -> list[Mark]:
    """Those of the surest style that accounts for a fair share of the answers."""
    styles = list(document.styles)
    if _is_plainly_a_faq(source, document):
        styles += [document.unmarked(), document.decorated()]
    counts = [
        sum(
            any(map(str.strip, [question.rest, *document.lines[question.end : end]]))
            for question, end in _sections(document, style)
        )
        for style in styles
    ]
    # A list of questions with nothing between them is a table of contents, or numbered turns.
    counts = [n if 3 * n > len(style) else 0 for n, style in zip(counts, styles, strict=True)]
    fair = (one for one, n in zip(styles, counts, strict=True) if n and 3 * n >= max(counts))
    return next(fair, [])


def _sections(document: Document, questions: list[Mark]) -> Iterator[tuple[Mark, int]]:
    """Each question with the end of its answer: the next question, or a heading not below it."""
    starts, last = [heading.start for heading in document.headings], len(document.lines)
    for question, following in pairwise([*questions, Mark(last, last, "")]):
        between = bisect_right(starts, question.start), bisect_right(starts, following.start)
        peers = (one for one in document.headings[slice(*between)] if one.level <= question.level)
        yield question, next(peers, following).start


def _undressed(question: str) -> str:
    """A question less its number, label and markup."""
    if len(question) <= _LONGEST_STYLED_QUESTION:
        [inline] = _INLINE.parseInline(question)
        question = "".join(token.content for token in inline.children or ())
    question = _NUMBER.sub("", _ANCHORS_AND_TAGS.sub("", question).strip())
    label = marks.label(question)
    return label.text if label and label.is_question else question


def _answer(lines: list[str]) -> str:
    answer = "\n".join([*lines[:1], dedent("\n".join(lines[1:]))]).strip()
    answer = _WRAPPERS.sub("", answer)
    # A sign that only sets the answer off: one bullet or arrow, or a quotation of all of it.
    if all(map(marks.QUOTE.match, answer.splitlines())):
        answer = marks.QUOTE.sub("", answer).strip()
    elif _LEAD.match(answer) and len(_LEAD.findall(answer)) == 1:
        answer = _LEAD.sub("", answer)
    first, end, rest = answer.partition("\n")
    label = marks.label(first)
    is_listed = marks.LIST_MARK.match(first) or re.match(r"a[.)]", first)
    return label.text + end + rest if label and not (label.is_question or is_listed) else answer


def _skipped(document: Document, start: int, end: int) -> Findings:
    for number, line in enumerate(document.lines[start:end], start + 1):
        if line.strip() and not marks.RULE.match(line):
            yield Note(f"line {number}", "Titles and other lines skipped for answering no question")
