"""Results that are drawn as lines."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Curve:
    x: ArrayLike
    y: ArrayLike
    #: (2, n): the ends of an interval around `y`.
    band: ArrayLike | None = None


def roc_points(positive: NDArray[np.bool_], scores: NDArray[np.floating]) -> Curve:
    from sklearn.metrics import roc_curve

    return Curve(*roc_curve(positive, scores)[:2])
