"""A grader's results: for each photograph, eye or patient, and as a CSV file."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path
from typing import Literal

from lcl_core.data.labels import Label
from lcl_core.errors import LclError, examples
from lcl_core.files import StrPath, write_csv
from lcl_core.support.outputs import require_replaceable

SIGNATURE = b"image,grade,score,status,grade_name"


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


def worst_of(grades: Sequence[Grade], unit: Literal["eye", "patient"]) -> list[Grade]:
    """The worst photograph of each eye or patient.

    The status is `review` if one of the eyes has no usable photograph: it could be the worse one.
    """
    require_known(grades, unit)
    units: dict[tuple[str | None, str | None], list[Grade]] = defaultdict(list)
    for each in grades:
        units[each.patient, each.eye if unit == "eye" else None].append(each)
    return [_worst(rows) for rows in units.values()]


def require_known(photographs: Sequence[Grade | Label], unit: str) -> None:
    if unknown := [p.image for p in photographs if not p.patient or (unit == "eye" and not p.eye)]:
        raise LclError(
            f"The {unit} is not known for {examples(unknown)}. Name photographs like "
            "10_left.jpg, or give a table with the columns image, patient and eye (--patients)."
        )


def _worst(rows: list[Grade]) -> Grade:
    usable = [row for row in rows if row.score is not None]
    worst = max(usable, key=lambda row: row.score or 0) if usable else rows[0]
    covered = {row.eye for row in usable} - {None}
    if lacking := [row.image for row in rows if row.score is None and row.eye not in covered]:
        note = f"not usable: {examples(lacking)}"
        if usable:
            note += f"; the others show grade {worst.grade}"
        # One diseased eye is reason enough to refer, but one healthy eye does not clear a patient.
        unit = Grade(worst.image, patient=worst.patient, eye=worst.eye, refer=worst.refer or None)
        return replace(unit, status="review", note=note)
    return worst


def write_grades(grades: Sequence[Grade], path: StrPath) -> None:
    require_replaceable(Path(path), SIGNATURE)
    rows = ([round(v, 4) if isinstance(v, float) else v for v in astuple(row)] for row in grades)
    write_csv(Path(path), [field.name for field in fields(Grade)], rows)
