"""A grader's result for a photograph, and such results as a CSV file."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

from lcl_core.data.file_kinds import require_format
from lcl_core.data.findings import Lesions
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
RETINOPATHY, OEDEMA = "retinopathy", "oedema"


def referral_reason(retinopathy: bool, oedema: bool) -> str | None:
    return " and ".join([RETINOPATHY] * retinopathy + [OEDEMA] * oedema) or None


@dataclass(frozen=True, slots=True)
class Grade:
    image: str
    #: None unless `status` is `ok`.
    grade: int | None = None
    score: float | None = None
    status: str = "ok"
    grade_name: str | None = None
    referable_probability: float | None = None
    #: Whether the score reaches the grader's operating point, or there is a risk of oedema.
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
    #: Tells one picture that is filed twice. It is not written.
    fingerprint: str | None = field(default=None, repr=False, compare=False)
    #: Why it is referred: see `referral_reason`.
    reason: str | None = None
    #: From 0 to 1, for exudates near the fovea.
    oedema_score: float | None = None
    #: As in IDRiD: 0 no exudates, 1 exudates, 2 exudates within a disc's diameter of the fovea.
    oedema_risk: int | None = None
    #: (x, y) in pixels of the upright original.
    fovea: tuple[float, float] | None = None
    disc: tuple[float, float] | None = None
    #: The grader's digest.
    model: str | None = None
    #: In ISO 8601, with the offset from UTC.
    graded_at: str | None = field(default=None, compare=False)
    #: Of the file's bytes, to tell a changed file from a touched one. It is not written.
    digest: str | None = field(default=None, repr=False, compare=False)

    @property
    def any_score(self) -> float | None:
        return self.provisional_score if self.score is None else self.score

    def referred_for(self, reason: str) -> bool:
        return bool(self.refer) and reason in (self.reason or RETINOPATHY)

    def noting(self, note: str | None) -> "Grade":
        return replace(self, note="; ".join(filter(None, [self.note, note])) or None)


_PLACES = ("fovea", "disc")
_PLAIN = [f.name for f in fields(Grade) if f.repr and f.name not in ("lesions", *_PLACES)]
_COLUMNS = [*_PLAIN, *(f"{place}_{axis}" for place in _PLACES for axis in "xy")]
#: Earlier releases wrote fewer.
_HEADERS = [_COLUMNS[: _COLUMNS.index(last) + 1] for last in ("note", "provisional_probability")]
_LESION_COLUMN = re.compile(r".+_(count|area)")


def grades_file(path: StrPath) -> ResultFile:
    require_format(Path(path), ".csv")
    return ResultFile(Path(path), SIGNATURE, _has_only_our_cells)


def write_grades(grades: Sequence[Grade], path: StrPath) -> None:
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
