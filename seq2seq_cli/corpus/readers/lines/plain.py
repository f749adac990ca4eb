"""A turn on each line and nothing else: alternating pairs, or dialogues between blank lines."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import dropwhile, groupby, zip_longest

from seq2seq_cli.corpus.readers.findings import Findings, RawDialogue, RawPair
from seq2seq_cli.corpus.readers.lines.signs import require_turns
from seq2seq_cli.corpus.readers.source import NotACorpus, Source
from seq2seq_cli.corpus.readers.tables.delimited import separator_in_every_line

# In lines between gaps, on average. Frequent gaps separate dialogues; rare ones are empty turns.
_LONGEST_USUAL_DIALOGUE = 50
_RAREST_SEPARATOR = 200
_DASH = re.compile(r"\A[-–—•*]\s")
_SIMPLEST = "Write a prompt, a tab and a reply on each line."


def recognise(source: Source) -> str:
    # An x for each line with text, and a space for each blank one between them.
    shape = "".join("x" if line.strip() else " " for line in source.lines()).strip()
    line_count, block_count = len(shape), len(shape.split())
    if not shape:
        raise NotACorpus(f"{source.path}: this file is empty. {_SIMPLEST}")
    require_turns(source, list(map(_undashing(source), source.sample)))
    if separator := separator_in_every_line(source):
        raise source.error(
            "",
            f"every line holds `{separator}`, so this can be read in two ways. Set data.format=csv "
            "if it separates prompt from reply, or data.format=alternating if lines 1+2, 3+4, ... "
            "pair.",
        )
    if block_count > 2 and 2 * shape.split().count("x") > block_count:
        raise NotACorpus(
            f"{source.path}: most lines stand alone between blank ones, like paragraphs of prose, "
            f"so it is not clear what answers what. {_SIMPLEST}"
        )
    if block_count > 1 and line_count <= _LONGEST_USUAL_DIALOGUE * block_count:
        return "dialogues"
    has_rare_gaps = block_count == 1 or line_count >= _RAREST_SEPARATOR * block_count
    if has_rare_gaps and line_count % 2 == 0:
        return "alternating"
    if line_count == 1:
        raise source.error("", f"one line with no tab in it makes no pair. {_SIMPLEST}")
    raise source.error(
        "",
        f"these {line_count:,} lines can be read in two ways. Set data.format=alternating if lines "
        "1+2, 3+4, ... are pairs, or data.format=dialogues if each line answers the one before. "
        "For two columns, put a tab between prompt and reply.",
    )


def read_alternating(source: Source) -> Findings:
    undashed = _undashing(source)
    lines = dropwhile(lambda placed: not placed[1].strip(), source.placed_lines())
    for (place, prompt), (_, reply) in zip_longest(lines, lines, fillvalue=("", "")):
        if prompt.strip() or reply.strip():
            yield RawPair(place, undashed(prompt), undashed(reply))


def read_dialogues(source: Source) -> Findings:
    undashed = _undashing(source)
    for block in paragraphs(source):
        yield RawDialogue(block[0][0], [undashed(line) for _, line in block])


def _undashing(source: Source) -> Callable[[str], str]:
    """A dash before every line marks the turns, as in a novel, and is no part of them."""
    return partial(_DASH.sub, "") if all(map(_DASH.match, source.sample)) else str


def paragraphs(source: Source) -> Iterator[list[tuple[str, str]]]:
    """The runs of placed lines between blank ones."""
    for is_blank, run in groupby(source.placed_lines(), lambda placed: not placed[1].strip()):
        if not is_blank:
            yield list(run)
