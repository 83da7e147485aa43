"""Sets a grader's thresholds for oedema, on photographs that have grades of it."""

from collections.abc import Mapping
from pathlib import Path

from lcl_core.errors import LclError
from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.landmarks import find_landmarks
from lcl_core.imaging.stream import pictures
from lcl_core.inference.detector import LesionDetector
from lcl_core.models.oedema import Oedema, OedemaClasses


def fit_oedema(
    detector: LesionDetector, classes: OedemaClasses, risks: Mapping[Path, int]
) -> Oedema:
    signs = []
    prepared = pictures([*risks], detector.preprocessing, "Measuring exudates")
    for path, picture in zip(risks, prepared, strict=True):
        if isinstance(picture, BadPhoto):
            raise LclError(f"{path}: {picture}.")
        findings = detector.findings(picture)
        signs.append(classes.signs(findings, detector.classes, find_landmarks(picture)))
    return Oedema.fit(classes, signs, [*risks.values()])
