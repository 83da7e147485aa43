"""`lcl grade`: applies a grader to photographs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lcl_core.config.named_models import locate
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
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.support.result_files import ResultFile
from lcl_core.training.host import throwaway_weights
from lcl_core.training.runtime import Runtime


def load_grader(
    path: StrPath, device: str = "auto", precision: str = "auto", any_camera: bool = False
) -> Grader:
    """From a model's name, a grader's or a run's folder, or a grader file that a plugin knows.

    With `any_camera` it also grades photographs unlike those of its operating point.
    """
    with throwaway_weights():
        return Grader(GraderModel.open(locate(path)), Runtime.on(device, precision), any_camera)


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
) -> None:
    """`grades` is what `grader.grade(photographs)` gave. The most severe get a picture."""
    from lcl_core.report.grades import Card, draw_grades

    result = report_file(Path(path))
    result.require_unchanged()
    present = [grade for grade in grades if grade.status != MISSING]
    rows = zip(present, name_photographs(photographs), strict=True)
    scored = [(grade, named.source) for grade, named in rows if grade.any_score is not None]
    scored.sort(key=lambda row: -(row[0].any_score or 0))
    shown = scored[:most_pictures]

    def cards() -> Iterator[Card]:
        prepared = pictures([source for _, source in shown], grader.preprocessing, "Drawing")
        for (row, source), picture in zip(shown, prepared, strict=True):
            if isinstance(picture, Picture):
                own = row.lesions.masks if row.lesions else None
                lesions = _lesions(detector, source) if detector else own
                yield Card(row, picture, grader.evidence(picture), lesions)

    listed = [row for row, _ in scored[most_pictures:] if row.score is not None]
    finder = detector or grader.detector
    page = draw_grades(grades, grader.decision, cards(), listed, finder.classes if finder else [])
    with result.writing():
        write_text(result.path, page)


def _lesions(detector: LesionDetector, source: PhotoInput) -> Boxes | Masks | None:
    picture = try_picture(source, detector.preprocessing)
    return detector.shown(detector.findings(picture)) if isinstance(picture, Picture) else None
