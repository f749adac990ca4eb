"""Finding the questions of a document, in whichever way its writer set them apart."""

import re
from collections import Counter
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

from seq2seq_cli.corpus.readers.lines import marks
from seq2seq_cli.corpus.readers.words import asks, ends_asking

_BLOCKS = MarkdownIt("zero").enable(["heading", "lheading", "fence", "code", "hr", "list"])
_BOLD = re.compile(r" {0,3}(?:[-*+] +|\d{1,6}[.)] +)?(\*\*|__)(?P<text>.{1,300}?)\1:?(?P<rest>.*)")
_SUMMARY = re.compile(
    r"\s*(?:<details[^<>]*>\s*)?<summary[^<>]*>(?P<text>.{1,400}?)</summary>(?P<rest>.*)"
)
_NUMBERED = re.compile(
    r"(?P<indent> {0,3})(?P<outline>(?:\d{1,3}\.){0,4})\(?(?P<number>\d{1,6})"
    r"(?:[.)]?\s+|[.)、．）](?!\d))(?P<text>\S.*)"
)
_DECORATED = re.compile(  # by a bullet, an emoji, italics, a tag, or as an MkDocs admonition
    r"""(?:\?{3}\+? \w+ "|(?:[^\w\s|¿"'(\[`<]|_|<\w+>) *+)++"""
    r"""(?P<text>.{1,300}[?？؟])(?:[*_"\s]|</?\w+ ?/?>)*+"""
)
_ABOUT_THE_PAGE = re.compile(
    r"(table of )?contents|index|introduction|overview|licen[cs]e|see also", re.IGNORECASE
)
_LINK_IN_CONTENTS = re.compile(r"\S+ \[[^\[\]]+\]\(#")
_MOST_WRAPPED_LINES = 3
_BELOW_HEADINGS = 7


class Mark(NamedTuple):
    """A heading, or a line that serves as one."""

    start: int
    end: int  # the line after its last
    text: str
    rest: str = ""  # the start of the answer, if that is on the same line
    level: int = _BELOW_HEADINGS


class Document:
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.headings: list[Mark] = []
        self._taken: set[int] = set()  # the lines of headings and of code
        tokens = _BLOCKS.parse("\n".join(lines))
        for at, token in enumerate(tokens):
            start, end = token.map or (0, 0)
            if token.type == "fence":
                self._taken.update(range(start, end))
            elif token.type == "heading_open" and _is_heading(token.markup, tokens[at + 1].content):
                text = tokens[at + 1].content
                self.headings.append(Mark(start, end, text, level=int(token.tag[1])))
                self._taken.update(range(start, end))

    @cached_property
    def styles(self) -> list[list[Mark]]:
        """The questions by each way of marking them, the surest first."""
        return [
            self._heading_questions(),
            self._enclosed(_SUMMARY),
            self._labelled(),
            self._enclosed(_BOLD),
            self._numbered(),
        ]

    def unmarked(self) -> list[Mark]:
        """Lines that ask, and that open a paragraph or have text right below.

        A line such as `I lost my key` counts too if it is laid out as they are.
        """
        plain = [
            Mark(at, at + 1, line)
            for at, line in self._prose
            if not (line[0] in " \t>|" or marks.LIST_MARK.match(line))
            and (self._opens_paragraph(at) or self._line(at + 1))
        ]
        asking = [one for one in plain if ends_asking(one.text)]
        later = [one for one in plain if asking and one.start > asking[0].start]
        if all(self._line(one.end) for one in asking):
            return sorted({*asking, *(one for one in later if self._heads_text(one, gap=0))})
        apart = {one for one in later if not self._line(one.start - 2) and not self._line(one.end)}
        if 2 * len(apart.intersection(asking)) < len(apart):  # a wide gap is not the sign of one
            return asking
        return sorted({*asking, *(one for one in apart if self._heads_text(one, gap=1))})

    def with_strays(self, questions: list[Mark]) -> list[Mark]:
        """The questions, and any among them that are plainly marked in some other way."""
        taken = {at for one in questions for at in range(one.start, one.end)}
        headings, folded, labelled, bold, _ = self.styles
        wholly_bold = (one for one in bold if not one.rest.strip())
        strays = {
            one.start: one
            for one in chain(wholly_bold, labelled, folded, headings)
            if ends_asking(one.text) and one.start not in taken and self._opens_paragraph(one.start)
        }
        return sorted([*questions, *strays.values()]) if questions else []

    def decorated(self) -> list[Mark]:
        """Lines that ask behind some sign. If the next has the same one, they are only a list."""
        matches = ((at, _DECORATED.fullmatch(line)) for at, line in self._prose)
        return [
            Mark(at, at + 1, match["text"])
            for at, match in matches
            if match and not "".join(self.lines[at + 1 : at + 2]).startswith(match[0][:2])
        ]

    def leaves(self) -> list[Mark]:
        """The headings that have none below them, less a table of contents and its like."""
        return [
            one
            for one, then in pairwise([*self.headings, Mark(0, 0, "", level=0)])
            if then.level <= one.level
            and not _ABOUT_THE_PAGE.fullmatch(one.text)
            and not _LINK_IN_CONTENTS.match(self._line(one.end) or self._line(one.end + 1))
        ]

    @cached_property
    def _prose(self) -> list[tuple[int, str]]:
        return [
            (at, line)
            for at, line in enumerate(self.lines)
            if line.strip() and at not in self._taken
        ]

    def _heading_questions(self) -> list[Mark]:
        """Among headings that mostly ask, one such as `My order is late` is a question too."""
        totals = Counter(one.level for one in self.headings)
        asking = Counter(one.level for one in self.headings if _is_question(one.text))
        leaves = {one for one in self.leaves() if 2 * asking[one.level] >= totals[one.level]}
        leaves -= {one for one in self.headings[:1] if one.level == 1}  # the document's title
        top = 1 if 2 * asking[1] > asking.total() else 2  # nor is `# Any questions?` one
        chosen = (one for one in self.headings if one in leaves or _is_question(one.text))
        return [one for one in chosen if one.level >= top]

    def _enclosed(self, pattern: re.Pattern[str]) -> list[Mark]:
        """Among such lines that mostly ask, any that stands alone is a question too."""
        matches = ((at, pattern.match(line)) for at, line in self._prose)
        found = [Mark(at, at + 1, one["text"], one["rest"]) for at, one in matches if one]
        alone = [
            one
            for one in found
            if not one.rest.strip()
            and self._opens_paragraph(one.start)
            and not (one.text.endswith(":") or marks.label(one.text))
        ]
        asking = {one for one in found if _is_question(one.text)}
        return sorted(asking.union(alone) if 2 * len(asking) >= len(alone) else asking)

    def _labelled(self) -> list[Mark]:
        labels = ((at, marks.label(line)) for at, line in self._prose)
        return [self._wrapped(at, one.text) for at, one in labels if one and one.is_question]

    def _numbered(self) -> list[Mark]:
        """Numbered lines that ask, or that carry on their count rather than that of some steps."""
        matches = ((at, _NUMBERED.match(line)) for at, line in self._prose)
        numbered = _after_contents([(at, match) for at, match in matches if match])
        questions: list[Mark] = []
        number = step = indent = 0
        for at, match in numbered:
            mark, own = self._wrapped(at, match["text"]), int(match["number"])
            is_inner = bool(questions) and len(match["indent"]) > indent + 1
            is_next = bool(questions) and own == number + 1 and own != step + 1
            is_section = (match["outline"] or match["text"].isupper()) and self._opens_paragraph(at)
            if not is_inner and (is_next or is_section or ends_asking(mark.text)):
                questions.append(mark)
                number, step, indent = own, 0, len(match["indent"])
            elif not is_inner:
                step = own
        return questions if any(asks(one.text) for one in questions) else []

    def _wrapped(self, start: int, text: str) -> Mark:
        """A question that may run on over the next lines, or start on them."""
        parts = [text.strip()]
        for at in range(start + 1, start + _MOST_WRAPPED_LINES):
            is_open = not parts[-1].endswith(marks.SENTENCE_ENDS) or not self._line(at + 1)
            line = self._line(at)
            if ends_asking(parts[-1]) or not (is_open and line) or _NUMBERED.match(line):
                break
            parts.append(line)
        if not ends_asking(parts[-1]):
            parts = parts[: 1 if parts[0] else 2]
        return Mark(start, start + len(parts), " ".join(parts))

    def _heads_text(self, mark: Mark, gap: int) -> bool:
        is_line_of_its_own = len(mark.text) < 60 and not mark.text.rstrip().endswith((":", ","))
        below = self._line(mark.end + gap)
        has_text_below = below[:1].isupper() and not (gap and ends_asking(below))
        return is_line_of_its_own and has_text_below and self._opens_paragraph(mark.start)

    def _opens_paragraph(self, at: int) -> bool:
        return not self._line(at - 1) or at - 1 in self._taken

    def _line(self, at: int) -> str:
        return self.lines[at].strip() if 0 <= at < len(self.lines) else ""


def _after_contents(numbered: list[tuple[int, re.Match[str]]]) -> list[tuple[int, re.Match[str]]]:
    """The numbered lines less a table of contents, which ends where its first line comes again."""
    lines = [match[0].casefold().split() for _, match in numbered]
    is_listed = any(then == at + 1 for (at, _), (then, _) in pairwise(numbered[:3]))
    return numbered[lines.index(lines[0], 1) :] if is_listed and lines[0] in lines[1:] else numbered


def _is_heading(markup: str, text: str) -> bool:
    """To Markdown, an answer with `---` typed right below it is a heading too."""
    return markup.startswith("#") or not ("\n" in text or text.endswith((".", "!")))


def _is_question(text: str) -> bool:
    label = marks.label(text)
    return label.is_question if label else asks(text)
