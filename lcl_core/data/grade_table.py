"""Grades as a CSV file."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from functools import lru_cache
from pathlib import Path

from lcl_core.data.file_kinds import require_format
from lcl_core.data.grades import SIGNATURE, Grade
from lcl_core.data.tables import TableFile
from lcl_core.errors import LclError
from lcl_core.files import StrPath, digest, file_digest, write_csv
from lcl_core.support.result_files import ResultFile, beside

_NUMBER = re.compile(r"-?\d+([.,]\d+)?(e-?\d+)?")
_PLACES = ("fovea", "disc")
_PLAIN = [f.name for f in fields(Grade) if f.repr and f.name not in ("lesions", *_PLACES)]
_COLUMNS = [*_PLAIN, *(f"{place}_{axis}" for place in _PLACES for axis in "xy")]
#: Earlier releases wrote fewer.
_HEADERS = [_COLUMNS[: _COLUMNS.index(last) + 1] for last in ("note", "provisional_probability")]
_LESION_COLUMN = re.compile(r".+_(count|area)")


def grades_file(path: StrPath) -> ResultFile:
    require_format(Path(path), ".csv")
    return ResultFile(Path(path), SIGNATURE, _has_only_our_cells, _cells_digest, (b"grade_name",))


def record_of(table: Path) -> Path:
    """What `--append` needs to know of the table's photographs."""
    return beside(table, ".record")


def write_grades(grades: Sequence[Grade], path: StrPath) -> None:
    """Replaces an earlier table, and with it what a job had recorded for that."""
    write_table(grades, path)
    record_of(Path(path)).unlink(missing_ok=True)


def write_table(grades: Sequence[Grade], path: StrPath) -> None:
    """Each lesion class adds two columns, after the others."""
    classes = next((row.lesions.counts for row in grades if row.lesions), {})

    def cells(row: Grade) -> list[object]:
        values = [getattr(row, name) for name in _PLAIN]
        for place in (row.fovea, row.disc):
            values += map(round, place) if place else [None] * 2
        for name in classes:
            values += (
                [row.lesions.counts[name], row.lesions.areas[name]] if row.lesions else [None] * 2
            )
        return [round(each, 4) if isinstance(each, float) else each for each in values]

    header = [*_COLUMNS, *(f"{name}_{what}" for name in classes for what in ("count", "area"))]
    with grades_file(path).writing():
        write_csv(Path(path), header, map(cells, grades))


def _has_only_our_cells(path: Path) -> bool:
    """No column was added, and no grade was filled in or given a name that another grade has."""
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        rows, names = csv.DictReader(file), dict[str, str]()
        try:
            header = list(rows.fieldnames or ())
            fixed = [name for name in header if not _LESION_COLUMN.fullmatch(name)]
            return fixed in (_COLUMNS, *_HEADERS) and all(
                list(row) == header
                and bool(row["grade"]) == bool(row["score"]) == (row["status"] == "ok")
                and names.setdefault(row["grade"], row["grade_name"]) == row["grade_name"]
                and row["refer"] in ("", "True", "False")
                for row in rows
            )
        except csv.Error:
            return False


def _cells_digest(path: Path) -> str:
    """The same after a spreadsheet has sorted the table, or saved it in its own way."""
    with suppress(LclError):
        for reading in TableFile(path).readings:
            lines = (cells for _, cells in reading())
            if (header := next(lines, [""]))[0] == _COLUMNS[0]:
                rows = ("\0".join(map(_as_shown, cells)).rstrip("\0") for cells in lines)
                return digest([header, sorted(map(digest, rows))])
    return file_digest(path)


@lru_cache(maxsize=4096)
def _as_shown(cell: str) -> str:
    text = cell.casefold()
    return repr(float(text.replace(",", "."))) if _NUMBER.fullmatch(text) else text
