"""Reads CSV, TSV and xlsx files as people save them."""

import csv
import io
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from lcl_core.data.scale import plain
from lcl_core.errors import LclError, examples
from lcl_core.files import MEGABYTE, read_text, require_file, unescape_cell

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_MEGABYTES = 100
_MAX_UNPACKED_MEGABYTES = 500
_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50

#: For each role, the headers that it may have, in ranks: a lower rank counts only where no
#: higher one is present, and two headers of one rank are ambiguous.
Vocabulary = Mapping[str, Sequence[Sequence[str]]]
_Line = tuple[int, list[str]]


class NoHeader(LclError):
    """The file is not a table of the kind that was looked for."""


@dataclass(frozen=True)
class Row:
    #: The file and the line, for messages.
    where: str
    cells: dict[str, str]

    def __getitem__(self, role: str) -> str:
        return self.cells.get(role, "")


def read_table(
    path: Path,
    vocabulary: Vocabulary,
    required: Sequence[str],
    named: Mapping[str, str] | None = None,
) -> list[Row]:
    """The rows below the header, by role. `named` gives headers that the user chose."""
    named = named or {}
    vocabulary = dict(vocabulary) | {role: [[header]] for role, header in named.items()}
    required = [*dict.fromkeys([*required, *named])]
    tables, closest = [], (-1, 0, ["nothing"])
    for lines in _readings(path):
        for number, cells in islice(lines, _ROWS_ABOVE_HEADER):
            columns = _match(cells, vocabulary)
            if all(role in columns for role in required):
                tables.append(_rows(path, (number, cells), columns, lines))
                break
            closest = max(closest, (len(columns), len(cells), cells), key=lambda c: c[:2])
    if len(tables) > 1:
        raise LclError(f"{path}: several sheets hold such a table. Save the right one by itself.")
    if not tables:
        lacking = [role for role in required if role not in _match(closest[2], vocabulary)]
        raise NoHeader(
            f"{path}: found no header with a column for {' and '.join(lacking)}. "
            f"The closest row has: {examples([f'{c:.30}' for c in closest[2] if c], 12)}. "
            f"Add a header, or name the column (--column {lacking[0]}=HEADER)."
        )
    return tables[0]


def _match(cells: Sequence[str], vocabulary: Vocabulary) -> dict[str, list[int]]:
    headers = [plain(cell) for cell in cells]
    columns = {}
    for role, ranks in vocabulary.items():
        for rank in ranks:
            wanted = {plain(header) for header in rank}
            if found := [place for place, header in enumerate(headers) if header in wanted]:
                columns[role] = found
                break
    return columns


def _rows(
    path: Path, header: _Line, columns: dict[str, list[int]], lines: Iterator[_Line]
) -> list[Row]:
    names = header[1]
    for role, places in columns.items():
        if len(places) > 1:
            raise LclError(
                f"{path}: the {role} could be in column {' or '.join(names[p] for p in places)}. "
                f"Name the column (--column {role}=HEADER)."
            )
    rows = []
    for number, cells in lines:
        where = f"{path}, line {number}"
        if any(cells[len(names) :]) and path.suffix.lower() != ".xlsx":
            raise LclError(f"{where}: more cells than the header has. Is a separator unquoted?")
        if cells != names:
            cells += [""] * (len(names) - len(cells))
            rows.append(Row(where, {role: cells[at] for role, (at,) in columns.items()}))
    return rows


def _readings(path: Path) -> Iterator[Iterator[_Line]]:
    """The rows with something in them: once a sheet, or once a possible separator."""
    if path.suffix.lower() == ".xls":
        raise LclError(f"{path}: the old Excel format is not read. Save it as xlsx or CSV.")
    if path.suffix.lower() == ".xlsx":
        yield from _sheets(path)
        return
    text = read_text(path, MAX_MEGABYTES) + "\n"
    for separator in [each for each in _SEPARATORS if each in text] or ",":
        yield _lines(path, text, separator)


def _lines(path: Path, text: str, separator: str) -> Iterator[_Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for raw in reader:
            cells = [unescape_cell(cell.strip()) for cell in raw]
            # A quote that is never closed would swallow the rows below it.
            if reader.line_num > start and _swallows_rows(raw, separator):
                raise csv.Error("a quotation mark is not closed")
            if any(cells):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise LclError(f"{path}, line {start}: {error}.") from error


def _swallows_rows(cells: Sequence[str], separator: str) -> bool:
    inner_lines = cells[-1].split("\n")[1:]
    return cells[-1].endswith("\n") and any(separator in line for line in inner_lines)


def _sheets(path: Path) -> list[Iterator[_Line]]:
    import openpyxl

    require_file(path, MAX_MEGABYTES)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(i.file_size for i in archive.infolist()) > _MAX_UNPACKED_MEGABYTES * MEGABYTE:
                raise LclError(f"{path}: unpacks to more than {_MAX_UNPACKED_MEGABYTES} MB.")
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        sheets = []
        for sheet in book.worksheets:
            # The stated size is often wrong, and rows past it would be dropped.
            sheet.reset_dimensions()
            rows = ([_text(value) for value in row] for row in sheet.iter_rows(values_only=True))
            sheets.append(iter([line for line in enumerate(rows, start=1) if any(line[1])]))
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise LclError(f"{path}: not a readable xlsx workbook ({error}).") from error
    return sheets


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()
