"""Reads CSV, TSV and xlsx files as people save them."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from lcl_core.data.scale import plain
from lcl_core.data.workbooks import UNCOMPUTED, Spanned, read_sheets
from lcl_core.errors import LclError, examples
from lcl_core.files import read_text, unescape_cell

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", *_WORKBOOK_SUFFIXES)
MAX_MEGABYTES = 100
_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 200
#: `#N/A` is not among them: it says that there is no value, as a blank does.
_SPREADSHEET_ERROR = re.compile(r"#(?!N/A)[A-Z/0]+[!?]|#{3,}|Err:5\d\d")
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+[1-9]\d")

#: For each role, the headers that it may have, in ranks: a lower rank counts only where no
#: higher one is present, and two headers of one rank are ambiguous.
Vocabulary = Mapping[str, Sequence[Sequence[str]]]
#: For each role, the places of the headers that fit it.
Columns = dict[str, list[int]]
Line = tuple[int, list[str]]


class NoHeader(LclError):
    """The file is not a table of the kind that was looked for."""


@dataclass(frozen=True)
class Row:
    #: The file and the line, for messages.
    where: str
    cells: dict[str, str]

    def __getitem__(self, role: str) -> str:
        return self.cells.get(role, "")


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    lines: Iterator[Line]

    def rows(self, columns: Columns) -> list[Row]:
        """The rows below the header, by role."""
        for role, places in columns.items():
            if len(places) > 1:
                raise LclError(
                    f"{self.path}: the {role} could be in column "
                    f"{' or '.join(self.header[place] for place in places)}. "
                    f"Name the column (--column {role.split()[-1]}=HEADER)."
                )
        rows, is_text = [], self.path.suffix.lower() not in _WORKBOOK_SUFFIXES
        for number, cells in self.lines:
            where = f"{self.path}, line {number}"
            if is_text and any(cells[len(self.header) :]):
                raise LclError(f"{where}: more cells than the header has. Is a separator unquoted?")
            if cells != self.header:
                cells = cells + [""] * (len(self.header) - len(cells))
                own = {role: _sound(cells[at], role, where) for role, (at,) in columns.items()}
                rows.append(Row(where, own))
        return rows


class TableFile:
    """A file that is read once, however many kinds of table are looked for in it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        #: The rows with something in them: once a sheet, or once a possible separator.
        self.readings: list[Callable[[], Iterator[Line]]]
        self.spaced = False
        if path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise LclError(f"{path}: this format is not read. Save it as xlsx or CSV.")
        if path.suffix.lower() in _WORKBOOK_SUFFIXES:
            self.readings = [sheet.__iter__ for sheet in read_sheets(path, MAX_MEGABYTES)]
        else:
            text = read_text(path, MAX_MEGABYTES) + "\n"
            separators = [each for each in _SEPARATORS if each in text]
            self.spaced = not separators
            self.readings = [partial(_lines, path, text, each) for each in separators or " "]

    def find(self, is_header: Callable[[list[str]], object]) -> Table | None:
        tables = []
        for reading in self.readings:
            lines = reading()
            above = (cells for _, cells in islice(lines, _ROWS_ABOVE_HEADER))
            if header := next(filter(is_header, above), None):
                tables.append(Table(self.path, header, lines))
        if len(tables) > 1:
            raise LclError(
                f"{self.path}: several sheets hold such a table. Save the right one by itself."
            )
        return tables[0] if tables else None

    def no_header(self, vocabulary: Vocabulary, required: Sequence[str]) -> NoHeader:
        top = [cells for each in self.readings for _, cells in islice(each(), _ROWS_ABOVE_HEADER)]
        closest = max(top, key=lambda c: (len(match(c, vocabulary)), len(c)), default=["nothing"])
        lacking = [role for role in required if role not in match(closest, vocabulary)]
        return NoHeader(
            f"{self.path}: found no header with a column for {' and '.join(lacking)}. "
            f"The closest row has: {examples([f'{c:.30}' for c in closest if c], 12)}. "
            f"Add a header, or name the column (--column {lacking[0]}=HEADER)."
        )


def read_table(
    path: Path | TableFile,
    vocabulary: Vocabulary,
    required: Sequence[str],
    named: Mapping[str, str] | None = None,
) -> list[Row]:
    """The rows below the header, by role. `named` gives headers that the user chose."""
    file = path if isinstance(path, TableFile) else TableFile(path)
    vocabulary = with_named(vocabulary, named or {})
    required = [*dict.fromkeys([*required, *(named or {})])]
    table = file.find(lambda cells: match(cells, vocabulary).keys() >= {*required})
    if table is None:
        raise file.no_header(vocabulary, required)
    return table.rows(match(table.header, vocabulary))


def with_named(vocabulary: Vocabulary, named: Mapping[str, str]) -> Vocabulary:
    return dict(vocabulary) | {role: [[header]] for role, header in named.items()}


def match(cells: Sequence[str], vocabulary: Vocabulary) -> Columns:
    headers = ["" if isinstance(cell, Spanned) else plain(cell) for cell in cells]
    columns = {}
    for role, ranks in vocabulary.items():
        for rank in ranks:
            wanted = {plain(header) for header in rank}
            if found := [place for place, header in enumerate(headers) if header in wanted]:
                columns[role] = found
                break
    return columns


def _sound(cell: str, role: str, where: str) -> str:
    """Refuses what a spreadsheet has left in place of the value."""
    if cell == UNCOMPUTED:
        raise LclError(
            f"{where}: the {role} is a formula with no stored value. "
            "Open the workbook in a spreadsheet program, and save it again."
        )
    if _SPREADSHEET_ERROR.fullmatch(cell):
        raise LclError(f"{where}: the {role} is the spreadsheet error {cell}. Mend that cell.")
    if role.endswith(("image", "patient")) and _ROUNDED_NUMBER.fullmatch(cell):
        raise LclError(
            f"{where}: a spreadsheet has rounded the {role} to {cell}. "
            "Format the column as text, and export it again."
        )
    return str(cell)


def _lines(path: Path, text: str, separator: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for raw in reader:
            cells = [_unguarded(cell.strip()) for cell in raw]
            # A quote that is never closed would swallow the rows below it.
            if reader.line_num > start and _swallows_rows(raw, separator):
                raise csv.Error("a quotation mark is not closed")
            # Excel's hint of the separator is no row, nor is the fence around a pasted table.
            if any(cells) and not cells[0].startswith(("sep=", "```")):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise LclError(f"{path}, line {start}: {error}.") from error


def _unguarded(cell: str) -> str:
    """Exports write `="007"` to keep a spreadsheet from dropping the zeros."""
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else unescape_cell(cell)


def _swallows_rows(cells: Sequence[str], separator: str) -> bool:
    inner_lines = cells[-1].split("\n")[1:]
    return cells[-1].endswith("\n") and any(separator in line for line in inner_lines)
