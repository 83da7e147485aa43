"""The risk of macular oedema, from hard exudates near the fovea."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat

from lcl_core.data.findings import Findings, grid_peaks, passes
from lcl_core.data.grades import Grade
from lcl_core.data.oedema_labels import AT_MACULA, ELSEWHERE, NO_EXUDATES
from lcl_core.errors import LclError
from lcl_core.imaging.landmarks import Landmarks, Point
from lcl_core.options import Options

#: A square of the grid counts from this logit of its highest probability.
_LOGIT = 2
#: In disc diameters from the fovea, an exudate counts fully up to the first, and not past the
#: second. A sharp edge at one diameter would let a small error of the landmarks lose it.
_NEAR = 0.6, 1.2
#: The backing of exudates where no red lesion is found. A ring or a plaque then still counts, and
#: a few drusen or reflections do not.
_UNBACKED = 0.5
_NEGLIGIBLE = 1e-4


class Signs(NamedTuple):
    """Amounts of exudate, backed by red lesions. Neither falls when any probability rises."""

    anywhere: float
    near_fovea: float


class OedemaClasses(Options):
    """Which of a detector's classes are hard exudates, and which are red lesions."""

    exudate: str
    red: list[str]

    def signs(self, findings: Findings, classes: Sequence[str], landmarks: Landmarks) -> Signs:
        if unknown := [name for name in (self.exudate, *self.red) if name not in classes]:
            raise LclError(f"Oedema is judged by '{unknown[0]}', which the detector does not find.")
        maps = findings.maps[[classes.index(name) for name in (self.exudate, *self.red)]]
        squares = passes(grid_peaks(maps), _LOGIT)
        exudates, backing = squares[0], _UNBACKED + math.log1p(squares[1:].sum())
        rows, columns = np.nonzero(exudates > _NEGLIGIBLE)
        centres = (np.column_stack([columns, rows] * 2) + 0.5) * findings.size / len(exudates)
        places = findings.facts.crop.to_original(centres.astype(np.float32))[:, :2]
        near = exudates[rows, columns] @ _nearness(places, landmarks)
        return Signs(*(math.sqrt(math.log1p(each) * backing) for each in (exudates.sum(), near)))


class Oedema(OedemaClasses):
    """With the least `Signs` that earn each risk."""

    anywhere: PositiveFloat
    near_fovea: PositiveFloat

    def judged(
        self, row: Grade, findings: Findings, classes: Sequence[str], landmarks: Landmarks
    ) -> Grade:
        signs = self.signs(findings, classes, landmarks)
        risk = ELSEWHERE if signs.anywhere >= self.anywhere else NO_EXUDATES
        row = replace(
            row,
            oedema_score=signs.near_fovea / (signs.near_fovea + self.near_fovea),
            oedema_risk=AT_MACULA if signs.near_fovea >= self.near_fovea else risk,
            fovea=_plain(landmarks.fovea),
            disc=_plain(landmarks.disc),
        )
        return row if row.fovea else row.noting("the fovea was not found")

    @classmethod
    def fit(
        cls,
        classes: OedemaClasses,
        signs: Sequence[Signs],
        risks: Sequence[int],
        sensitivity: float = 0.95,
    ) -> Self:
        """Risk 2 is found with that sensitivity. Risk 1 is cut where it makes the fewest errors."""
        (anywhere, near), truth = np.transpose(signs), np.array(risks)
        if not {NO_EXUDATES, AT_MACULA} <= {*risks}:
            raise LclError("Fitting oedema's thresholds needs photographs of risk 0 and of risk 2.")
        levels = np.unique(anywhere)
        cuts = (levels[1:] + levels[:-1]) / 2
        errors = [np.sum((anywhere >= cut) != (truth > NO_EXUDATES)) for cut in cuts]
        highest_first = np.sort(near[truth == AT_MACULA])[::-1]
        least = highest_first[math.ceil(sensitivity * len(highest_first) - 1e-9) - 1]
        fitted = {"anywhere": cuts[np.argmin(errors)], "near_fovea": least}
        return cls.parse(classes.dump() | fitted, "Oedema's thresholds")


def _nearness(places: NDArray[np.float32], landmarks: Landmarks) -> NDArray[np.float64]:
    """From 0 to 1, by the nearest place where the fovea may be, so that doubt loses no referral."""
    across, down = places.T[:, :, None] - landmarks.possible_foveas.T[:, None].astype(np.float32)
    apart = np.sqrt((across**2 + down**2).min(axis=1))
    return np.asarray(np.interp(apart / landmarks.diameter, _NEAR, (1, 0)))


def _plain(place: Point | None) -> tuple[float, float] | None:
    return None if place is None else (float(place[0]), float(place[1]))
