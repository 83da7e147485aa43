"""`lcl grade` as a job: it writes as it goes, resumes after a stop, and adds to its table."""

import glob
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from lcl_core.api.grade import report_file, write_grade_report
from lcl_core.data.given import PhotoInputs, list_photographs
from lcl_core.data.grade_table import grades_file, record_of, write_table
from lcl_core.data.grades import MISSING, PENDING, UNREAD, Grade, statuses
from lcl_core.data.intake import Intake
from lcl_core.data.journal import Entry, Journal, adding_to, earlier_progress, earlier_record
from lcl_core.data.night import enrol
from lcl_core.data.worst import is_known, require_known, worst_of
from lcl_core.errors import LclError
from lcl_core.files import StrPath, writing_to
from lcl_core.imaging.picture import Picture, try_picture
from lcl_core.inference.grader import Grader
from lcl_core.inference.loading import load_detector, load_grader
from lcl_core.support.locks import locked
from lcl_core.support.result_files import beside, holds_something, keep_if_none_usable

Unit = Literal["eye", "patient"]

#: The table so far is written this often, or less if that would take over 2% of the time.
_SECONDS_BETWEEN_TABLES, _WORK_PER_TABLE = 10, 50


@dataclass(frozen=True)
class Graded:
    #: For each photograph in the table, of this night or an earlier one.
    grades: list[Grade]
    #: The table's rows: the same, or one for each eye or patient.
    rows: list[Grade]
    #: How many photographs this call looked at.
    new: int
    #: Those that it could not read, and those that are listed and missing.
    unread: list[str]


def grade(
    model: StrPath,
    photographs: PhotoInputs,
    out: StrPath = "predicted.csv",
    *,
    append: bool = False,
    by: Unit | None = None,
    patients: StrPath | None = None,
    dicom_ids: bool = False,
    report: StrPath | None = None,
    detector: StrPath | None = None,
    pictures: int = 1000,
    any_camera: bool = False,
    device: str = "auto",
    precision: str = "auto",
) -> Graded:
    """Grades files and folders into the table `out`. After any stop, the same call resumes.

    With `append`, the table keeps its rows, and only new and changed files are graded.
    """
    out, page = Path(out), Path(report) if report else None
    _check(out, page, detector, by)
    given = list_photographs(photographs, allow_empty=append and holds_something(out))
    grader = load_grader(model, device, precision, any_camera)
    finder = load_detector(detector, device, precision) if detector else None
    with writing_to(out):
        out.parent.mkdir(parents=True, exist_ok=True)
    with locked(beside(out, ".lock"), out):
        carry = append and holds_something(out)
        settings = {"model": grader.identity, **grader.settings, "dicom_ids": dicom_ids}
        record = earlier_record(out, settings, carry)
        progress_file = beside(out, ".progress")
        progress = earlier_progress(progress_file, settings)
        intake, roster = enrol(given, patients, record, progress, append, carry)
        entries = intake.entries
        if by:
            _require_units(roster.rows, intake, grader, by)

        def decided() -> list[Grade]:
            return grader.decide(
                [*map(_merged, entries, roster.rows), *roster.rows[len(entries) :]]
            )

        def show() -> None:
            # It is only for the eye, so neither a full disk nor a user's file there stops the job.
            with suppress(LclError):
                write_table(_rows(decided(), by), _partial(out))

        todo = [place for place, entry in enumerate(entries) if entry.row.status == PENDING]
        # With its plan on disk, a stopped job can be finished by a night that is given other files.
        plan = Journal(settings, entries, roster.absent) if append else Journal(settings)
        replace(plan, added=progress.added).write(progress_file)
        _grade(grader, intake, todo, progress_file, show)
        grades = decided()
        if not carry:
            keep_if_none_usable(statuses(grades), out, page)
        Journal(settings, entries, roster.absent).write(record_of(out))
        write_table(rows := _rows(grades, by), out)
        if page:
            write_grade_report(page, grader, intake.named, grades, finder, pictures, by)
        _tidy(out, page)
        progress_file.unlink()
    tried = [*(grades[place] for place in todo), *grades[len(entries) :]]
    unread = [name for name, status in statuses(tried) if status in (*UNREAD, MISSING)]
    return Graded(grades, rows, len(todo), unread)


def _check(out: Path, page: Path | None, detector: StrPath | None, by: Unit | None) -> None:
    if by not in (None, "eye", "patient"):
        raise LclError(f"--by is 'eye' or 'patient', not {by!r}.")
    grades_file(out).require_unchanged()
    if page and page.resolve() == out.resolve():
        raise LclError("--report and --out name one file. Give each its own.")
    if page:
        report_file(page).require_unchanged()
    elif detector:
        raise LclError("--detector is for --report. For boxes alone, use lcl detect.")


def _require_units(rows: Sequence[Grade], intake: Intake, grader: Grader, by: Unit) -> None:
    """A file that shows no retina, perhaps for being half copied, does not hold up the others."""
    unknown = [place for place, row in enumerate(rows) if not is_known(row, by)]

    def shows_a_retina(place: int) -> bool:
        if place >= len(intake.entries):
            return True
        if (row := intake.entries[place].row).status != PENDING:
            return row.score is not None
        return isinstance(try_picture(intake.named[place].source, grader.preprocessing), Picture)

    if any(map(shows_a_retina, unknown)):
        require_known(rows, by)


def _grade(
    grader: Grader, intake: Intake, todo: list[int], progress: Path, show: Callable[[], None]
) -> None:
    """Fills in the entries at `todo`. `show` writes the table as far as it has come."""
    entries, due = intake.entries, time.monotonic() + _SECONDS_BETWEEN_TABLES
    scored = grader.scored([Grade("")] * len(todo), [intake.named[place] for place in todo])
    try:
        with adding_to(progress) as add:
            for row, place in zip(scored, todo, strict=True):
                add(entry := replace(entries[place], row=row))
                entries[place] = entry
                if (now := time.monotonic()) >= due:
                    show()
                    due = now + max(
                        _SECONDS_BETWEEN_TABLES, _WORK_PER_TABLE * (time.monotonic() - now)
                    )
    except KeyboardInterrupt:
        show()
        raise


def _merged(entry: Entry, blank: Grade) -> Grade:
    row = replace(
        entry.row, image=blank.image, patient=blank.patient, eye=blank.eye, note=blank.note
    )
    return row.noting(entry.row.note)


def _rows(grades: list[Grade], by: Unit | None) -> list[Grade]:
    if not by:
        return grades
    strays = [row for row in grades if not is_known(row, by)]
    return worst_of([row for row in grades if is_known(row, by)], by) + strays


def _partial(out: Path) -> Path:
    if record_of(partial := out.with_stem(f"{out.stem}.partial")).exists():
        raise LclError(f"{partial}: is another job's table.")
    return partial


def _tidy(out: Path, page: Path | None) -> None:
    """Removes the table so far, unless it was edited, and the scratch files of killed jobs."""
    results = [out, page] if page else [out]
    with suppress(LclError):
        results.append(_partial(out))
        grades_file(results[-1]).remove()
    for result in results:
        for pattern in (".{}.*[0-9].tmp", "..{}.*[0-9].tmp"):
            for scratch in result.parent.glob(pattern.format(glob.escape(result.name))):
                scratch.unlink(missing_ok=True)
