"""From a grader's score to a grade, a probability of referable disease, and a referral."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lcl_core.config.schema import Grading
from lcl_core.data.scale import Scale
from lcl_core.options import Options

#: With fewer held-out photographs, or fewer of a class, the estimates below would be noise.
_LEAST_FOR_CUTS, _LEAST_PER_CLASS = 10, 3


class Screening(Options):
    """A logistic curve over the score, and the lowest score that is referred."""

    slope: float
    intercept: float
    threshold: float
    target_sensitivity: float

    def probability(self, scores: NDArray[np.floating]) -> NDArray[np.float64]:
        return np.asarray(
            (1 + np.tanh((self.slope * scores.astype(float) + self.intercept) / 2)) / 2
        )


class Decision(Options):
    scale: Scale
    #: A score at or above the k-th cut earns at least the (k + 1)-th grade.
    cuts: list[float]
    screening: Screening | None = None

    def grades(self, scores: NDArray[np.floating]) -> NDArray[np.int_]:
        return np.searchsorted(self.cuts, scores, side="right") + self.scale.first

    @classmethod
    def fixed(cls, scale: Scale) -> Self:
        return cls(scale=scale, cuts=[grade + 0.5 for grade in scale.grades[:-1]])

    @classmethod
    def fit(
        cls, scores: NDArray[np.floating], grades: NDArray[np.int_], scale: Scale, config: Grading
    ) -> Self:
        """`scores` are held out, or NaN."""
        held_out = np.isfinite(scores)
        scores, grades = scores[held_out].astype(float), grades[held_out]
        cuts: Any = np.array(cls.fixed(scale).cuts)
        if (
            config.cuts == "matched"
            and len(scores) >= _LEAST_FOR_CUTS
            and grades.std() * scores.std()
        ):
            # Of all linear rescalings, equal mean and spread give the highest quadratic kappa.
            cuts = scores.mean() + (cuts - grades.mean()) * scores.std() / grades.std()
        screening = None
        if scale.referable_from is not None:
            screening = _screening(
                scores, grades >= scale.referable_from, config.target_sensitivity
            )
        return cls(scale=scale, cuts=cuts.tolist(), screening=screening)


def _screening(
    scores: NDArray[np.float64], referable: NDArray[np.bool_], target: float
) -> Screening | None:
    from sklearn.linear_model import LogisticRegression

    if min(referable.sum(), (~referable).sum()) < _LEAST_PER_CLASS:
        return None
    curve = LogisticRegression(C=10).fit(scores[:, None], referable)
    highest_first = np.sort(scores[referable])[::-1]
    return Screening(
        slope=curve.coef_.item(),
        intercept=curve.intercept_.item(),
        threshold=highest_first[math.ceil(target * len(highest_first) - 1e-9) - 1],
        target_sensitivity=target,
    )
