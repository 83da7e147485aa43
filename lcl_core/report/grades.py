"""The page of `lcl grade --report`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.given import PhotoInputs, name_photographs
from lcl_core.data.grades import MISSING, Grade
from lcl_core.files import StrPath, write_text
from lcl_core.imaging.picture import PhotoInput, Picture, try_picture
from lcl_core.imaging.stream import pictures
from lcl_core.inference.detector import LesionDetector
from lcl_core.inference.grader import Grader
from lcl_core.report import SIGNATURE
from lcl_core.report.page import Outline, embedded, outlines, render
from lcl_core.support.result_files import ResultFile

_LEAST_SCORE_SHOWN = 0.5
#: In grades for each cell.
_LEAST_FULL_GLOW = 0.01


def write_grade_report(
    path: StrPath,
    grader: Grader,
    photographs: PhotoInputs,
    grades: Sequence[Grade],
    detector: LesionDetector | None = None,
    most_pictures: int = 1000,
) -> None:
    """`grades` is what `grader.grade(photographs)` gave. The most severe get a picture."""
    result = ResultFile(Path(path), SIGNATURE)
    result.require_unchanged()
    present = [grade for grade in grades if grade.status != MISSING]
    rows = zip(present, name_photographs(photographs), strict=True)
    scored = [(grade, named.source) for grade, named in rows if grade.score is not None]
    scored.sort(key=lambda row: -(row[0].score or 0))
    shown = scored[:most_pictures]
    prepared = pictures([source for _, source in shown], grader.preprocessing, "Drawing")
    cards: list[dict[str, Any]] = [
        {
            "row": grade,
            "image": embedded(picture.pixels, 320),
            "heat": embedded(_glow(grader.evidence(picture))),
            "lesions": _lesions(detector, source, picture) if detector else [],
        }
        for (grade, source), picture in zip(shown, prepared, strict=True)
        if isinstance(picture, Picture)
    ]
    scale, counts = grader.decision.scale, Counter(grade.grade for grade in grades)
    page = render(
        "grades",
        total=len(grades),
        counts=[(grade, scale.name(grade), counts[grade]) for grade in reversed(scale.grades)],
        unusable=[grade for grade in grades if grade.score is None],
        cards=cards,
        listed=[grade for grade, _ in scored[most_pictures:]],
        classes=detector.classes if detector else [],
    )
    with result.writing():
        write_text(result.path, page)


def _glow(evidence: NDArray[np.float32]) -> NDArray[np.uint8]:
    # Weak evidence stays faint, where scaling each map to its own peak would make it glow.
    strength = (evidence / max(float(evidence.max()), _LEAST_FULL_GLOW)).clip(0, 1)
    glow = np.empty((*evidence.shape, 4), np.uint8)
    glow[..., :3], glow[..., 3] = (90, 40, 255), (strength**1.5 * 28).round() * 8
    return glow


def _lesions(detector: LesionDetector, source: PhotoInput, shown: Picture) -> list[Outline]:
    picture = try_picture(source, detector.preprocessing)
    if not isinstance(picture, Picture):
        return []
    boxes = detector.find(picture)
    return outlines(boxes[boxes.scores >= _LEAST_SCORE_SHOWN], shown)
