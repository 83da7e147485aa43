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
    """Only the corners. scikit-learn has this too, and takes two seconds to import."""
    _, level = np.unique(-scores, return_inverse=True)
    steps = np.array([np.bincount(level, weights=each) for each in (~positive, positive)])
    turns = np.r_[steps[0, :-1] * steps[1, 1:] != steps[1, :-1] * steps[0, 1:], True]
    counts = np.c_[[0, 0], steps.cumsum(axis=1)[:, turns]]
    return Curve(*counts / counts[:, -1:].clip(1))
