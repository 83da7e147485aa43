"""The pages of `lcl grade --report`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lcl_core.data.file_kinds import require_format
from lcl_core.data.findings import Masks
from lcl_core.data.given import PhotoInputs, name_photographs
from lcl_core.data.grades import MISSING, Grade
from lcl_core.data.records import Boxes
from lcl_core.files import StrPath, write_text
from lcl_core.imaging.picture import PhotoInput, Picture, try_picture
from lcl_core.imaging.stream import pictures
from lcl_core.inference.detector import LesionDetector
from lcl_core.inference.grader import Grader
from lcl_core.support.result_files import ResultFile


def report_file(path: Path) -> ResultFile:
    """Known by its title, so that it does not replace the report of a run."""
    require_format(path, ".html")
    return ResultFile(path, b"<title>Grades of ")


def write_grade_report(
    path: StrPath,
    grader: Grader,
    photographs: PhotoInputs,
    grades: Sequence[Grade],
    detector: LesionDetector | None = None,
    most_pictures: int = 1000,
    by: str | None = None,
) -> None:
    """`grades` is what `grader.grade(photographs)` gave. The most severe get a picture.

    By `"patient"`, the page is the referral list.
    """
    from lcl_core.report.grades import Card, by_severity, draw_grades
    from lcl_core.report.referrals import by_urgency, draw_referrals, to_picture

    result = report_file(Path(path))
    result.require_unchanged()
    present = [grade for grade in grades if grade.status != MISSING]
    named = zip(present, name_photographs(photographs), strict=True)
    sources = {grade.image: each.source for grade, each in named}

    def cards(rows: Sequence[Grade]) -> Iterator[Card]:
        prepared = pictures([sources[row.image] for row in rows], grader.preprocessing, "Drawing")
        for row, picture in zip(rows, prepared, strict=True):
            # A file that has changed since is not shown under the old one's grade.
            if isinstance(picture, Picture) and row.digest in (None, picture.facts.digest):
                own = row.lesions.masks if row.lesions else None
                lesions = _lesions(detector, sources[row.image]) if detector else own
                yield Card(row, picture, grader.evidence(picture), lesions)

    finder, decision = detector or grader.detector, grader.decision
    classes = finder.classes if finder else []
    if by == "patient":
        patients = by_urgency(grades, decision)
        count, rows = to_picture(patients, most_pictures)
        page = draw_referrals(grades, patients, count, decision, cards(rows), classes)
    else:
        page = draw_grades(grades, decision, cards(by_severity(grades)[:most_pictures]), classes)
    with result.writing():
        write_text(result.path, page)


def _lesions(detector: LesionDetector, source: PhotoInput) -> Boxes | Masks | None:
    picture = try_picture(source, detector.preprocessing)
    return detector.shown(detector.findings(picture)) if isinstance(picture, Picture) else None
