"""A grader's results: for each photograph, eye or patient, and as a CSV file."""

import csv
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal

from lcl_core.data.findings import Lesions
from lcl_core.data.names import one_spelling
from lcl_core.errors import LclError, examples
from lcl_core.files import StrPath, write_csv
from lcl_core.support.result_files import ResultFile

SIGNATURE = b"image,grade,score,status,grade_name"
#: The status of a photograph that a table of patients lists, and that is not there.
MISSING = "missing"
UNGRADABLE, UNFAMILIAR = "ungradable", "unfamiliar"
#: The statuses of a retina that was scored, and goes to review all the same.
WITHHELD = {
    UNGRADABLE: "the retina cannot be judged",
    UNFAMILIAR: "unlike the photographs on which this grader's operating point was measured",
}


@dataclass(frozen=True, slots=True)
class Grade:
    image: str
    #: None unless `status` is `ok`.
    grade: int | None = None
    score: float | None = None
    status: str = "ok"
    grade_name: str | None = None
    referable_probability: float | None = None
    #: Whether the score reaches the grader's operating point.
    refer: bool | None = None
    patient: str | None = None
    eye: str | None = None
    seen_in_training: bool | None = None
    note: str | None = None
    #: From 0 to 1.
    quality: float | None = None
    #: What a withheld photograph would have got. They serve to measure a grader, and clear no eye.
    provisional_grade: int | None = None
    provisional_score: float | None = None
    provisional_probability: float | None = None
    #: From a grader that has a detector.
    lesions: Lesions | None = None

    @property
    def any_score(self) -> float | None:
        return self.provisional_score if self.score is None else self.score

    def noting(self, note: str | None) -> "Grade":
        return replace(self, note="; ".join(filter(None, [self.note, note])) or None)


_COLUMNS = [field.name for field in fields(Grade) if field.name != "lesions"]
_LESION_COLUMN = re.compile(r".+_(count|area)")


def worst_of(grades: Sequence[Grade], unit: Literal["eye", "patient"]) -> list[Grade]:
    """The worst photograph of each eye or patient.

    The status is `review` if an eye has no usable photograph, or a listed photograph is missing:
    it could be the worse one.
    """
    if unit not in ("eye", "patient"):
        raise LclError(f"The unit is 'eye' or 'patient', not {unit!r}.")
    require_known(grades, unit)
    units: dict[tuple[str, str | None], list[Grade]] = defaultdict(list)
    for each in grades:
        units[one_spelling(each.patient or ""), each.eye if unit == "eye" else None].append(each)
    results = []
    for (patient, eye), rows in units.items():
        # A missing photograph of an unknown eye could be of this one.
        either = units.get((patient, None), []) if eye else []
        results.append(_worst(rows + either, both_eyes=unit == "patient"))
    return results


def require_known(rows: Sequence[Grade], unit: str) -> None:
    unknown = [
        row.image + (f" ({row.note})" if row.note else "")
        for row in rows
        if not row.patient or (unit == "eye" and not row.eye and row.status != MISSING)
    ]
    if unknown:
        raise LclError(
            f"The {unit} is not known for {examples(unknown)}. Name photographs like "
            "10_left.jpg, or give a table with the columns image, patient and eye (--patients)."
        )


def _worst(rows: list[Grade], both_eyes: bool) -> Grade:
    usable = [row for row in rows if row.score is not None]
    worst = max(usable, key=lambda row: row.score or 0) if usable else rows[0]
    covered = {row.eye for row in usable if row.eye}
    lacking = [
        f"{row.image} ({row.status})".strip()
        for row in rows
        if row.score is None and (row.status == MISSING or row.eye not in covered)
    ]
    # A poor photograph that shows disease counts, whatever a better one of that eye shows.
    suspects = [row for row in rows if row.score is None and row.refer]
    if lacking:
        note = f"not usable: {examples(lacking)}"
    elif suspects and not worst.refer:
        note = f"referable, but {suspects[0].status}: {examples([row.image for row in suspects])}"
    elif both_eyes and len(covered) == 1:
        note = f"no photograph of the {'right' if 'left' in covered else 'left'} eye"
    elif both_eyes and len(usable) == 1:
        note = "no photograph of the other eye"
    else:
        return worst if covered else worst.noting("not known to show both eyes")
    if usable:
        note += f"; the others show grade {worst.grade}"
    # One diseased eye is reason enough to refer, but one healthy eye does not clear a patient.
    unit = Grade(
        worst.image,
        patient=worst.patient,
        eye=worst.eye,
        refer=any(row.refer for row in rows) or None,
    )
    return replace(unit, status="review", note=note)


def grades_file(path: StrPath) -> ResultFile:
    return ResultFile(Path(path), SIGNATURE, _has_only_our_cells)


def write_grades(grades: Sequence[Grade], path: StrPath) -> None:
    """Each lesion class adds two columns, after the others."""
    classes = next((row.lesions.counts for row in grades if row.lesions), {})

    def cells(row: Grade) -> list[object]:
        values = [getattr(row, name) for name in _COLUMNS]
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
            ours = header[: len(_COLUMNS)] in (_COLUMNS, _COLUMNS[: _COLUMNS.index("note") + 1])
            return (
                ours
                and all(map(_LESION_COLUMN.fullmatch, header[len(_COLUMNS) :]))
                and all(
                    list(row) == header
                    and bool(row["grade"]) == bool(row["score"]) == (row["status"] == "ok")
                    and names.setdefault(row["grade"], row["grade_name"]) == row["grade_name"]
                    and row["refer"] in ("", "True", "False")
                    for row in rows
                )
            )
        except csv.Error:
            return False
