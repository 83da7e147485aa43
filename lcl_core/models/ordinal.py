"""The chance of each grade at a score, and the cut points that are best by those chances."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

Vector = NDArray[np.float64]

#: How far a site is likely to differ, in logits: in all curves at once, and in each by itself.
_SHIFT, _OWN_SHIFT = 1.0, 0.7
#: The same for the slope, as a share of it, and the least share that is left of it.
_TILT, _LEAST_SLOPE = 0.27, 0.25
_MOST_STEPS, _LEAST_KAPPA = 50, 0.2


@dataclass(frozen=True)
class Ordinal:
    """A logistic curve for each step from one grade to the next, all with one slope."""

    slope: float
    midpoints: Vector

    def above(self, scores: Vector) -> Vector:
        """(n, steps): the chance that the grade is above the lowest, above the second, ..."""
        return expit(self.slope * (scores[:, None] - self.midpoints))

    def updated(self, scores: Vector, grades: NDArray[np.int_]) -> "Ordinal":
        """The most probable curves, with these as the prior. `grades` count from 0."""
        steps = len(self.midpoints)
        logits = (self.slope * (scores[:, None] - self.midpoints)).ravel()
        passed = (grades[:, None] > np.arange(steps)).ravel()
        design = np.c_[np.ones(len(logits)), logits, np.tile(np.eye(steps), (len(scores), 1))]
        precision = np.r_[_SHIFT, _TILT, [_OWN_SHIFT] * steps] ** -2.0
        change = np.zeros(2 + steps)
        # Newton's method, in steps short enough not to overshoot.
        for _ in range(_MOST_STEPS):
            chance = expit(logits + design @ change)
            curvature = (design.T * (chance * (1 - chance))) @ design + np.diag(precision)
            move = np.linalg.solve(curvature, design.T @ (passed - chance) - precision * change)
            reach = np.abs(move * np.sqrt(precision)).max()
            change += move / max(1, reach)
            if reach < 1e-5:
                break
        slope = float(self.slope * max(1 + change[1], _LEAST_SLOPE))
        return Ordinal(slope, self.midpoints - (change[0] + change[2:]) / slope)

    def best_cuts(self, scores: Vector) -> Vector:
        """Those with the highest expected quadratic kappa, on photographs with these scores.

        The best grade is the expected one, moved away from the mean by the factor 1 / kappa.
        """
        steps, above = np.arange(len(self.midpoints)), self.above(scores)
        expected, square = above.sum(axis=1), (above @ (2 * steps + 1)).mean()
        mean, kappa = expected.mean(), 0.7
        for _ in range(4):
            said = np.round(mean + (expected - mean) / kappa).clip(0, len(steps))
            both = np.square(said).mean() + square
            by_chance = both - 2 * said.mean() * mean + 1e-12
            kappa = max(_LEAST_KAPPA, 1 - (both - 2 * (said * expected).mean()) / by_chance)
        margin = 5 / self.slope
        grid = np.linspace(self.midpoints.min() - margin, self.midpoints.max() + margin, 400)
        return np.interp(mean + kappa * (steps + 0.5 - mean), self.above(grid).sum(axis=1), grid)
