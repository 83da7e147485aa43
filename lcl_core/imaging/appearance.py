"""What a camera's photographs look like, and whether another photograph is like them."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import PositiveFloat, model_validator

from lcl_core.imaging.blur import Plane, blur
from lcl_core.imaging.picture import Picture
from lcl_core.imaging.ranks import percentile
from lcl_core.imaging.survey import survey
from lcl_core.options import Options

#: The numbers of a descriptor, each with a difference that is too small to tell cameras apart.
MEASURES = {
    "red over green": 0.05,
    "blue over green": 0.05,
    "brightness": 0.1,
    "dimming towards the rim": 0.04,
    "blue towards the rim": 0.04,
    "fine contrast": 0.18,
    "red's share of the contrast": 0.12,
    "width over height": 0.008,
    "filling of the corners": 0.015,
}
_FLOOR = np.array(list(MEASURES.values()))
_MOST_CENTRES, _PHOTOS_PER_CENTRE, _FOLDS = 6, 40, 5
_SHARE_BETWEEN = 0.15

Descriptors = NDArray[np.float64]


def describe(picture: Picture) -> Descriptors:
    """The `MEASURES`, nearly all logarithms. They are quantiles, so lesions hardly move them."""
    view = survey(picture)
    middle = np.flatnonzero(view.radius < 0.7)[::3]
    rim = np.flatnonzero((view.radius > 0.8) & (view.radius < 0.92))
    red, green, blue = inner = np.log(_each(view.planes, middle, 50) + 10)
    outwards = np.log(_each(view.planes, rim, 50) + 10) - inner
    fine = blur(view.planes[:2], math.sqrt(max(0.3, 0.8 - view.softness)))
    detail = blur(np.abs(fine - blur(fine, 1.5)), 2)
    # In the quietest places, between the vessels and the lesions.
    red_detail, green_detail = np.log(_each(detail, middle, 8) + 0.05)
    height, width = view.radius.shape
    corners = view.planes.max(axis=0)[view.radius > 1.03] > 0.3 * math.exp(red + outwards[0])
    return np.array(
        [
            red - green,
            blue - green,
            (red + green) / 2,
            outwards[1],
            outwards[2] - outwards[0],
            green_detail - green,
            red_detail - green_detail,
            math.log(width / height),
            corners.mean(),
        ],
        np.float64,
    )


def _each(planes: Plane, places: NDArray[np.intp], share: float) -> Descriptors:
    return np.array([percentile(plane.take(places), share) for plane in planes])


class Familiar(Options):
    """The descriptors within `reach` of some centre. Each centre is a mean of many photographs."""

    centres: list[list[float]]
    #: The covariance around the centres, which makes the distance Mahalanobis's.
    spread: list[list[float]]
    reach: PositiveFloat

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        lengths = {len(self.spread), *map(len, self.spread), *map(len, self.centres)}
        if not self.centres or len(lengths) > 1 or np.linalg.eigvalsh(self.spread)[0] <= 0:
            raise ValueError("the spread must be a covariance matrix as wide as each centre.")
        return self

    @classmethod
    def fit(cls, descriptors: Sequence[Descriptors] | Descriptors) -> Self:
        """Covers about 99% of further photographs like these. Their order does not matter."""
        points = np.asarray(descriptors, np.float64)
        if points.ndim != 2 or not len(points) or points.shape[1] != len(MEASURES):
            raise ValueError(f"descriptors have the shape (n, {len(MEASURES)}), not {points.shape}")
        points = points[np.lexsort(points.T)]
        # Measured on photographs that were left out, or a few would seem closer than new ones are.
        folds = np.arange(len(points)) % _FOLDS
        apart = [
            _distances(points[folds == fold], *_clusters(points[folds != fold]))
            for fold in range(min(_FOLDS, len(points)) if len(points) > 1 else 0)
        ]
        centres, spread = _clusters(points)
        reach = _reach(np.concatenate([[], *apart]))
        # Coarse, so that not even the centre of one photograph is that photograph's numbers.
        centres = ((centres / _FLOOR * 2).round() * _FLOOR / 2).round(4)
        return cls(centres=centres.tolist(), spread=spread.round(6).tolist(), reach=reach)

    def distance(self, descriptor: ArrayLike) -> float:
        points = np.asarray(descriptor, np.float64)[None]
        return float(_distances(points, np.array(self.centres), np.array(self.spread))[0])

    def covers(self, descriptor: ArrayLike) -> bool:
        return self.distance(descriptor) <= self.reach


def _reach(apart: NDArray[np.float64]) -> float:
    """A high quantile, but no farther than the bulk warrants: a few strays must not widen it."""
    if not len(apart):
        return 4.0
    usual, high = np.percentile(apart, [50, 99.5])
    return round(max(4.0, float(np.clip(high, 2 * usual, 3 * usual))), 2)


def _clusters(points: Descriptors) -> tuple[Descriptors, Descriptors]:
    """K-means that starts by halving the widest cluster, so that it needs no seed."""
    scaled = points / _FLOOR
    labels = np.zeros(len(points), np.intp)
    for new in range(1, min(_MOST_CENTRES, len(points) // _PHOTOS_PER_CENTRE)):
        offsets = scaled - _means(scaled, labels)[labels]
        widest = labels == np.bincount(labels, np.square(offsets).sum(axis=1)).argmax()
        axis = np.linalg.eigh(offsets[widest].T @ offsets[widest])[1][:, -1]
        split = np.where(widest & (offsets @ axis > 0), new, labels)
        for _ in range(10):
            means = _means(scaled, split)
            split = (np.square(means).sum(axis=1) - 2 * scaled @ means.T).argmin(axis=1)
        if np.bincount(split, minlength=new + 1).min() < _PHOTOS_PER_CENTRE // 4:
            break
        labels = split
    centres = _means(points, labels)
    offsets = points - centres[labels]
    covariance = offsets.T @ offsets / len(points)
    # Few photographs say little of how the measures vary together.
    doubt = 10 / (10 + len(points))
    # What holds for several unlike cameras is likely to hold for one between them.
    between = _SHARE_BETWEEN * centres[labels].var(axis=0)
    own = doubt * covariance.diagonal() + between + _FLOOR**2
    return centres, (1 - doubt) * covariance + np.diag(own)


def _means(points: Descriptors, labels: NDArray[np.intp]) -> Descriptors:
    members = labels == np.arange(labels.max() + 1)[:, None]
    return members @ points / np.maximum(1, members.sum(axis=1, keepdims=True))


def _distances(points: Descriptors, centres: Descriptors, spread: Descriptors) -> Descriptors:
    offsets = points[:, None] - centres
    return np.sqrt((offsets @ np.linalg.inv(spread) * offsets).sum(axis=2).min(axis=1))
