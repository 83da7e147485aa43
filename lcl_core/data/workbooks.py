"""Reads the visible sheets of an xlsx workbook as a person sees them."""

import io
import re
import zipfile
from bisect import bisect_left, bisect_right
from itertools import zip_longest
from pathlib import Path
from typing import Any

from defusedxml import ElementTree

from lcl_core.data.lookup import EYES
from lcl_core.data.scale import plain
from lcl_core.errors import LclError
from lcl_core.files import MEGABYTE, require_file

#: Stands for a formula that no spreadsheet program has worked out.
UNCOMPUTED = "#FORMULA!"
_MAX_UNPACKED_MEGABYTES = 500
_TOP_ROWS = 20
_FORMULA_OR_MERGE = re.compile(rb"<(\w+:)?(f|mergeCell)[ >/]")

_Cells = dict[int, list[str]]


class Spanned(str):
    """The text of a merged cell, in a column after its first."""


def read_sheets(path: Path, megabytes: int) -> list[list[tuple[int, list[str]]]]:
    """For each sheet, the number and the cells of each row with something in it."""
    import openpyxl

    require_file(path, megabytes)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(i.file_size for i in archive.infolist()) > _MAX_UNPACKED_MEGABYTES * MEGABYTE:
                raise LclError(f"{path}: unpacks to more than {_MAX_UNPACKED_MEGABYTES} MB.")
            never_opened = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
            content = io.BytesIO(path.read_bytes())
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
            return [
                sorted(_cells(sheet, archive.read(sheet._worksheet_path), never_opened).items())
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            ]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, TypeError) as error:
        raise LclError(f"{path}: not a readable xlsx workbook ({error}).") from error


def _cells(sheet: Any, xml: bytes, never_opened: bool) -> _Cells:
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

    # The stated size is often wrong, and rows past it would be dropped.
    sheet.reset_dimensions()
    rows = enumerate(sheet.iter_rows(values_only=True), start=1)
    texts = ((n, ["" if value is None else str(value).strip() for value in row]) for n, row in rows)
    cells = {number: row for number, row in texts if any(row)}
    uncomputed, merged = _beyond_values(xml, never_opened)
    for number, column in map(coordinate_to_tuple, uncomputed):
        _put(cells.setdefault(number, []), column, UNCOMPUTED)
    numbers, width = sorted(cells), max(map(len, cells.values()), default=0)
    for left, top, right, bottom in map(range_boundaries, merged):
        first = cells.get(top, [])
        # A title or a note across the table is alone in its row.
        if len(first) >= left and (text := first[left - 1]) and sum(map(bool, first)) > 1:
            for number in numbers[bisect_left(numbers, top) : bisect_right(numbers, bottom)]:
                for column in range(left, min(right, width) + 1):
                    _put(cells[number], column, text if column == left else Spanned(text))
    return _with_tiers_joined(cells)


def _with_tiers_joined(cells: _Cells) -> _Cells:
    """`Left eye` across `Image` and `Grade` makes the headers `Left eye Image` and so on."""
    for number in sorted(cells)[:_TOP_ROWS]:
        upper, lower = cells[number], cells.get(number + 1, [])
        pairs = list(zip_longest(upper, lower, fillvalue=""))
        spanned = [pair for pair in pairs if isinstance(pair[0], Spanned) and pair[1]]
        # One of the two tiers names the eyes, in one word or with `eye`.
        eyes = {EYES.get(plain(text)) for pair in pairs for text in pair} - {None}
        if len(eyes) == 2 and any(EYES.keys() & map(plain, pair) for pair in spanned):
            del cells[number]
            cells[number + 1] = [" ".join(dict.fromkeys(pair)).strip() for pair in pairs]
            break
    return cells


def _beyond_values(xml: bytes, never_opened: bool) -> tuple[list[str], list[str]]:
    """The formulas with no value, and the merged ranges: openpyxl's fast mode shows neither."""
    values, merged = {}, []
    if _FORMULA_OR_MERGE.search(xml):
        for _, element in ElementTree.iterparse(io.BytesIO(xml)):
            tag = element.tag.rpartition("}")[2]
            if tag == "mergeCell":
                merged.append(element.attrib["ref"])
            elif tag == "c" and element.find("{*}f") is not None:
                value = element.findtext("{*}v")
                is_text = element.get("t") == "str" and value is not None
                values[element.attrib["r"]] = value if value or is_text else None
            elif tag == "row":
                element.clear()
    # Some libraries store 0 for every formula, and ask that it be worked out on opening.
    placeholders = never_opened and set(values.values()) == {"0"}
    return [cell for cell, value in values.items() if value is None or placeholders], merged


def _put(row: list[str], column: int, text: str) -> None:
    row += [""] * (column - len(row))
    row[column - 1] = text
