"""Moves a grader's score and decision towards a site's grades, as far as those warrant.

Each estimate is of the grade given the photograph, and the site's mix of cases comes from its
scores. So it does not matter how the graded photographs were picked from those scores.
The priors below were set on development patients of four cameras.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from lcl_core.models.correction import Correction
from lcl_core.models.decision import Decision, Grading, Screening
from lcl_core.models.ordinal import Ordinal, Vector

#: The other eye's weight before any grade is read, and how far it is likely to be from that.
_OTHER_EYE, _OTHER_EYE_SPREAD = 0.3, 0.12
#: The parent's score explains this much of five grades' spread, with the force of so many labels.
_PARENT_SLOPE, _PARENT_LABELS = 0.7, 9
#: A lesion measure earns half of its own weight with this many labels.
_MEASURE_LABELS = 120
#: With this many labels, the cuts move halfway to the best ones for the site.
_HALFWAY = 15
#: The fitted curve counts as this many referable eyes, beside those that were graded.
_CURVE_EYES = 30
_USUAL_SLOPE = 3.0


@dataclass(frozen=True)
class Sample:
    """A site's photographs. Rows are picked by `labelled` and `typical`."""

    #: (n, 1 + d): the parent's score, and the logarithm of one plus each lesion measure.
    own: Vector
    #: The same of the patient's other eye or, if there is none, of the photograph itself.
    other: Vector
    labelled: NDArray[np.intp]
    #: Of the labelled ones: the grade, counted from 0, and whether it was picked by its score.
    grades: NDArray[np.int_]
    chosen: NDArray[np.bool_]
    #: Those that show the site's mix of cases. Their grades are not read.
    typical: NDArray[np.intp]

    def fused(self, weight: float, rows: NDArray[np.intp]) -> Vector:
        return self.own[rows] + weight * (self.other[rows] - self.own[rows])


def adapt(parent: Decision, sample: Sample, grading: Grading) -> Decision:
    weight = _other_eye_weight(parent, sample) if grading.fuse_eyes else 0.0
    labelled, typical = sample.fused(weight, sample.labelled), sample.fused(weight, sample.typical)
    factors, bias = _reweighted(labelled, sample.grades * 4 / len(parent.cuts), typical)
    scores, usual = labelled @ factors + bias, typical @ factors + bias
    prior = _prior(parent)
    fitted, trust = prior.updated(scores, sample.grades), len(scores) / (len(scores) + _HALFWAY)
    cuts = parent.cuts + trust * (fitted.best_cuts(usual) - parent.cuts)
    screening = None
    if (lowest := parent.scale.referable_from) is not None:
        step, target = lowest - parent.scale.first - 1, grading.target_sensitivity
        referable = scores[(sample.grades > step) & ~sample.chosen]
        threshold = _threshold(usual, fitted.above(usual)[:, step], referable, target)
        if parent.screening:
            before = _moved(parent.screening, usual, target)
            # Few grades may lower it freely, but raise it only by degrees.
            threshold = min(threshold, before + trust * (threshold - before))
        screening = Screening(
            slope=fitted.slope,
            intercept=-fitted.slope * fitted.midpoints[step],
            # An eye with a referable grade is always referred.
            threshold=min(threshold, cuts[step]),
            target_sensitivity=target,
        )
    earlier = parent.correction or Correction(gain=1, weights=[0] * len(factors[1:]), bias=0)
    correction = Correction(
        gain=factors[0] * earlier.gain,
        weights=(factors[0] * np.array(earlier.weights) + factors[1:]).tolist(),
        bias=factors[0] * earlier.bias + bias,
    )
    changes = {"cuts": cuts.tolist(), "screening": screening, "other_eye_weight": weight}
    return parent.model_copy(update=changes | {"correction": correction})


def _other_eye_weight(parent: Decision, sample: Sample) -> float:
    """The most probable one, for a straight line from the blended score to the grade."""
    own, other = sample.own[:, 0], sample.other[:, 0]
    if np.array_equal(own[sample.typical], other[sample.typical]):
        return parent.other_eye_weight
    weights, rows = np.linspace(0, 0.5, 11), sample.labelled
    blends = own[rows] + weights[:, None] * (other - own)[rows]
    blends, grades = blends - blends.mean(axis=1)[:, None], sample.grades - sample.grades.mean()
    left = grades @ grades - (blends @ grades) ** 2 / (np.square(blends).sum(axis=1) + 1e-12)
    doubt = ((weights - (parent.other_eye_weight or _OTHER_EYE)) / _OTHER_EYE_SPREAD) ** 2
    return float(weights[np.argmin(len(rows) * np.log(np.maximum(left, 1e-9)) + doubt)].round(2))


def _reweighted(labelled: Vector, grades: Vector, typical: Vector) -> tuple[Vector, float]:
    """Ridge regression towards the parent's score, with no weight below 0.

    The site's scores keep their mean and spread, so that the parent's cuts keep their meaning.
    """
    from scipy.optimize import nnls

    spread, unchanged = typical.std(axis=0), np.eye(typical.shape[1])[0]
    # A measure that hardly varies here must not be blown up on the first eye that has it.
    spread = np.maximum(spread, 0.1 * spread.mean() + 1e-9)
    force = np.sqrt(np.where(unchanged, _PARENT_LABELS, _MEASURE_LABELS))
    rows = np.vstack([(labelled - labelled.mean(axis=0)) / spread, np.diag(force)])
    targets = np.r_[grades - grades.mean(), force * _PARENT_SLOPE * unchanged]
    factors = nnls(rows, targets)[0] / spread
    if (width := (typical @ factors).std()) < 1e-6:
        return unchanged, 0.0
    factors *= typical[:, 0].std() / width
    return factors, float(typical[:, 0].mean() - (typical @ factors).mean())


def _prior(parent: Decision) -> Ordinal:
    """Each cut is taken for an even chance, except where the parent has a curve of its own."""
    midpoints, curve, scale = np.array(parent.cuts), parent.screening, parent.scale
    if curve is None or curve.slope <= 0 or scale.referable_from is None:
        return Ordinal(_USUAL_SLOPE, midpoints)
    midpoints[scale.referable_from - scale.first - 1] = -curve.intercept / curve.slope
    return Ordinal(curve.slope, midpoints)


def _threshold(typical: Vector, chances: Vector, referable: Vector, target: float) -> float:
    """The score that `target` of the referable eyes reach, by the curve and by the grades."""
    weights = np.r_[_CURVE_EYES * chances / chances.sum(), np.ones(len(referable))]
    scores = np.r_[typical, referable]
    order = np.argsort(-scores, kind="stable")
    reached = np.cumsum(weights[order]) / weights.sum()
    return float(scores[order[np.searchsorted(reached[:-1], target)]])


def _moved(parent: Screening, typical: Vector, target: float) -> float:
    """The parent's threshold, moved along its own curve as far as the target has changed."""
    if target == parent.target_sensitivity:
        return parent.threshold
    chances = parent.probability(typical) + 1e-12
    reached = np.clip(chances[typical >= parent.threshold].sum() / chances.sum(), 0.01, 0.99)
    wanted = expit(logit(reached) + logit(target) - logit(parent.target_sensitivity))
    return _threshold(typical, chances, np.zeros(0), wanted)
