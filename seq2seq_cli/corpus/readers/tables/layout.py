"""Finding a table's header, or doing without one."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from seq2seq_cli.corpus.readers.columns import (
    FIX,
    PairColumns,
    TurnColumns,
    find_columns,
    find_turn_columns,
    is_column_name,
    plain_name,
)
from seq2seq_cli.corpus.readers.source import Source
from seq2seq_cli.corpus.readers.speakers import take_turns
from seq2seq_cli.corpus.readers.times import DATE, TIME
from seq2seq_cli.corpus.readers.words import SMALL_TALK
from seq2seq_cli.settings.schema import DataSettings
from seq2seq_cli.text.display import one_line
from seq2seq_cli.text.normalize import words

_LOWEST_HEADER = 20
_LABEL = re.compile(r"\w+( \w+)?")
_PLACE_OR_TIME = re.compile(rf"\d{{1,2}}(\.\d{{1,2}}){{1,4}}\.?|\[?{DATE}\D{{1,3}}{TIME}.{{0,12}}")
_PLACEHOLDER = re.compile(r"(col|column|field|sentence|speaker|person|turn) ?[\dab]")


class Row(NamedTuple):
    place: str
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        return [at for at, cell in enumerate(self.cells) if cell.strip()]

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""

    def __str__(self) -> str:
        return ", ".join(one_line(self.cells[at].strip()[:30]) for at in self.filled[:12])


class Layout(NamedTuple):
    columns: PairColumns | TurnColumns
    width: int  # a row with text past this was split in the wrong place
    header: Row | None = None
    doubtful: Row | None = None  # the first row of a .txt, which seldom has a header


def has_header(rows: Iterable[Sequence[str]], settings: DataSettings) -> bool:
    filled_rows = (cells for cells in rows if any(cells))
    top = islice(filled_rows, _LOWEST_HEADER)
    return any(find_columns(cells, settings) or find_turn_columns(*cells) for cells in top)


def find_layout(source: Source, sample: list[Row]) -> Layout:
    settings = source.settings
    given = (settings.prompt_column, settings.reply_column)
    first = next((row for row in sample if len(row.filled) > 1), sample[0])
    width = Counter(len(row.cells) for row in sample).most_common(1)[0][0]
    if all(name and re.fullmatch("[1-9][0-9]{0,3}", name) for name in given):
        prompt, reply = (int(name or 0) - 1 for name in given)
        unnamed = settings.model_copy(update={"prompt_column": None, "reply_column": None})
        header = first if find_columns(first.cells, unnamed) else None
        return Layout(PairColumns(prompt, reply), max(width, prompt + 1, reply + 1), header)
    if layout := _of_turns(source, sample) or _by_header(source, sample):
        return layout
    if any(given):
        wanted = " and ".join(filter(None, given))
        raise source.error(first.place, f"no header has {wanted}; this row has: {first}. {FIX}")
    if all(len(row.cells) == 2 and row.filled == [0] for row in sample):
        return Layout(PairColumns(0, 1), width=2)  # only prompts to decline
    return _without_header(source, sample, first)


def _of_turns(source: Source, sample: list[Row]) -> Layout | None:
    rows = [row for row in sample if len(row.filled) > 1 and not _is_caption(row)]
    is_asked_for_pairs = source.settings.prompt_column or source.settings.reply_column
    if is_asked_for_pairs or not rows or not (columns := find_turn_columns(*rows[0].cells)):
        return None
    # Beside `message`, a column `agent` may hold replies or names.
    if pair := find_columns(rows[0].cells, source.settings):
        names = [row.cell(columns.speaker) for row in rows[1:]]
        if columns.speaker != pair.reply or not take_turns(names):
            return None
    return Layout(columns, len(rows[0].cells), rows[0])


def _by_header(source: Source, sample: list[Row]) -> Layout | None:
    for at, row in enumerate(sample[:_LOWEST_HEADER]):
        if columns := find_columns(row.cells, source.settings):
            pairs_above = [above for above in sample[:at] if set(columns[:2]) <= set(above.filled)]
            if not all(map(_is_caption, pairs_above)):
                raise source.error(
                    row.place,
                    f"this row ({row}) looks like a header, but {pairs_above[0].place} looks like "
                    "a pair. Delete the rows above the header; or, if they are all pairs, set "
                    "data.prompt_column=1 and data.reply_column=2.",
                )
            return Layout(columns, width=len(row.cells), header=row)
    return None


def _is_caption(row: Row) -> bool:
    """Whether this is a line such as `Exported: | 2024-05-01` or `# a comment, with a comma`."""
    label = row.cells[row.filled[0]].strip()
    return label.startswith("#") or label.endswith(":")


def _without_header(source: Source, sample: list[Row], first: Row) -> Layout:
    rows = [row for row in sample if len(row.filled) > 1]
    if not rows:
        problem = "no row has both a prompt and a reply"
        raise source.error(first.place, f"{problem}. Put them in two columns.")
    uses = Counter(at for row in rows for at in row.filled)
    columns = sorted(at for at, count in uses.items() if 2 * count > len(rows))
    width = max(columns, default=0) + 1
    if len(columns) == 3 and _all_match(r"\d+", rows, columns[0]):  # row numbers
        codes = {row.cell(columns[1]) for row in rows}
        recur = len(codes) < len(rows) and codes.isdisjoint(SMALL_TALK)
        if recur and all(re.fullmatch("[a-z]{3}", code) for code in codes):
            problem = "this lists sentences by id and language, as Tatoeba does, and pairs none"
            raise source.error(first.place, f"{problem}. Use its download of sentence pairs.")
        del columns[0]
    elif len(columns) > 2 and _all_match("CC[ -]?(BY|0).*", rows, columns[2]):  # Tatoeba's credit
        del columns[2:]
    elif len(columns) == 4 and all(_all_match(r"\d+", rows, at) for at in columns[::2]):  # its ids
        del columns[::2]
    if len(columns) != 2:
        raise source.error(first.place, f"which are prompts and replies among: {first}? {FIX}")
    names = [first.cells[at] for at in columns if at in first.filled]
    pair = PairColumns(columns[0], columns[1])
    if all(_PLACEHOLDER.fullmatch(plain_name(name)) for name in names):
        return Layout(pair, len(first.cells), header=first)
    as_pairs = f"set data.prompt_column={pair.prompt + 1} and data.reply_column={pair.reply + 1}"
    are_labels = len(rows) > 1 and _is_all_labels(first)
    is_telling = any(map(is_column_name, names)) or all("_" in name for name in names)
    stands_out = are_labels and _stands_out(names, rows[1:])
    if (are_labels and is_telling) or (stands_out and source.suffix != ".txt"):
        raise source.error(
            first.place,
            f"this row ({first}) may be a header or a pair. If it is a pair, {as_pairs}. If it is "
            "a header, set those two to its names, or change its names to prompt and reply.",
        )
    prompts = [row.cell(pair.prompt).strip() for row in rows]
    if 2 * sum(bool(_PLACE_OR_TIME.fullmatch(prompt)) for prompt in prompts) > max(len(rows), 4):
        problem = f"the first column ({names[0][:30]}, ...) holds section numbers or times"
        raise source.error(first.place, f"{problem}. Write prompts and replies under a header.")
    if take_turns(prompts):
        raise source.error(
            first.place,
            f"the first column ({names[0][:30]}, ...) seems to name speakers. Add the header "
            f"speaker,text if it does; if it holds prompts, {as_pairs}.",
        )
    return Layout(pair, width, doubtful=first if stands_out else None)


def _all_match(pattern: str, rows: list[Row], column: int) -> bool:
    cells = (row.cell(column).strip() for row in rows)
    return all(re.fullmatch(pattern, cell, re.IGNORECASE) for cell in cells if cell)


def _is_all_labels(row: Row) -> bool:
    return all(_LABEL.fullmatch(row.cells[at].strip()) for at in row.filled)


def _stands_out(labels: list[str], rest: list[Row]) -> bool:
    """Whether a first row of labels is unlike the sentences below it."""
    if any(map(_sounds_spoken, labels)):
        return False
    are_sentences = all(not row.cells[row.filled[-1]].strip()[-1].isalnum() for row in rest)
    is_enough_to_tell = len(rest) >= (2 if are_sentences else 5)
    return is_enough_to_tell and not any(map(_is_all_labels, rest))


def _sounds_spoken(label: str) -> bool:
    """A heading is one word, or two with a capital. In Chinese each character counts as one."""
    said = words(label)
    is_phrase = len(said) > 2 or (len(said) == 2 and label.islower())
    return is_phrase or any(word in SMALL_TALK for word in (*said, "".join(said)))
