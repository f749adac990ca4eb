"""Excel workbooks. Formulas give the values that were saved with them; nothing is run."""

import io
import warnings
from collections.abc import Iterator

from seq2seq_cli.corpus.readers.archives import open_zip
from seq2seq_cli.corpus.readers.findings import Findings, Note
from seq2seq_cli.corpus.readers.limits import MAX_COLUMNS
from seq2seq_cli.corpus.readers.source import Source
from seq2seq_cli.corpus.readers.splits import require_one_split
from seq2seq_cli.corpus.readers.tables import table
from seq2seq_cli.corpus.readers.tables.layout import Row, has_header

_NUMBERED_COLUMNS = 100  # these keep their places, for settings that give a column's number

Cells = dict[int, dict[int, str]]  # by row and column, both from 1


def read(source: Source) -> Findings:
    sheets, hidden = _read_sheets(source)
    yield from (Note(f"sheet {title}", "Hidden sheets skipped") for title in hidden)
    with_header = [
        title
        for title, cells in sheets.items()
        if has_header((row.cells for row in _rows(source, title, cells)), source.settings)
    ]
    # Beside a sheet with a header, one without is likelier to hold remarks than pairs.
    chosen = set(with_header or [title for title, cells in sheets.items() if cells][:1])
    require_one_split(str(source.path), with_header or list(sheets))
    for title, cells in sheets.items():
        if title in chosen:
            yield from table.read_rows(source, _rows(source, title, cells))
        elif cells:
            yield Note(f"sheet {title}", "Sheets skipped for having no header")


def _read_sheets(source: Source) -> tuple[dict[str, Cells], list[str]]:
    """The cells of each visible sheet, and the titles of the others."""
    import openpyxl  # slow to import, and most corpora are text

    from seq2seq_cli.corpus.readers.tables.cells import shown_cells

    with source.open() as stream:
        content = io.BytesIO(stream.read())
    with open_zip(source.path, content), warnings.catch_warnings(action="ignore"):
        try:
            sheets = openpyxl.load_workbook(content, read_only=True).worksheets
            visible = {
                one.title: shown_cells(one) for one in sheets if one.sheet_state == "visible"
            }
        except Exception as error:  # openpyxl lets out whatever its parsers raise
            problem = f"this is not a readable workbook ({error})"
            raise source.error("", f"{problem}. Save it again as .xlsx or .csv.") from None
    return visible, [sheet.title for sheet in sheets if sheet.title not in visible]


def _rows(source: Source, title: str, cells: Cells) -> Iterator[Row]:
    """Rows of one width: a cell's place is certain here, so none is too wide for its header."""
    used = {column for row in cells.values() for column in row}
    if len(used) > MAX_COLUMNS:
        problem = f"a sheet may use at most {MAX_COLUMNS:,} columns"
        raise source.error(f"sheet {title}", f"{problem}. Delete those that are not needed.")
    columns = sorted(used.union(range(1, min(_NUMBERED_COLUMNS, max(used, default=0)))))
    for number, row in cells.items():
        yield Row(f"sheet {title}, row {number}", [row.get(column, "") for column in columns])
