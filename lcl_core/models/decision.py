"""From a grader's score to a grade, a probability of referable disease, and a referral."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.grades import UNFAMILIAR, UNGRADABLE
from lcl_core.data.scale import Scale
from lcl_core.imaging.appearance import Descriptors, Familiar
from lcl_core.imaging.gradability import LEAST_QUALITY
from lcl_core.models.correction import Correction
from lcl_core.models.oedema import Oedema
from lcl_core.options import Options, Share

#: With fewer held-out photographs, or fewer of a class, the estimates below would be noise.
_LEAST_FOR_CUTS, _LEAST_PER_CLASS = 10, 3


class Grading(Options):
    pooling: Literal["mean", "max", "mean-max"] = "mean"
    #: Averages the features of a photograph and its mirror image.
    mirror: bool = False
    #: `matched` spreads held-out scores like the grades; `fixed` cuts halfway between grades.
    cuts: Literal["matched", "fixed"] = "matched"
    #: Blends each score with that of the patient's other eye, by a fitted weight.
    fuse_eyes: bool = False
    target_sensitivity: Share = 0.9


class Eye(Protocol):
    @property
    def patient(self) -> str | None: ...

    @property
    def eye(self) -> str | None: ...


class Screening(Options):
    """A logistic curve over the score, and the lowest score that is referred."""

    slope: float
    intercept: float
    threshold: float
    target_sensitivity: float
    #: On which photographs, in words and by their looks. Version 1 models do not say.
    measured_on: str | None = None
    familiar: Familiar | None = None

    def probability(self, scores: NDArray[np.floating]) -> NDArray[np.float64]:
        return np.asarray(
            (1 + np.tanh((self.slope * scores.astype(float) + self.intercept) / 2)) / 2
        )


class Decision(Options):
    scale: Scale
    #: A score at or above the k-th cut earns at least the (k + 1)-th grade.
    cuts: list[float]
    screening: Screening | None = None
    other_eye_weight: float = 0.0
    #: Set on a grader that was adapted to a site.
    correction: Correction | None = None
    #: Set on a grader whose detector's exudates judge macular oedema.
    oedema: Oedema | None = None

    def grades(self, scores: NDArray[np.floating]) -> NDArray[np.int_]:
        return np.searchsorted(self.cuts, scores, side="right") + self.scale.first

    def refers(self, score: float, alone: float | None = None) -> bool:
        """By the operating point or, if there is none, by the grade.

        `alone` is the score before blending. No fellow clears an eye that is referable by itself.
        """
        if alone is not None and self.refers(alone) and self._is_referable(alone):
            return True
        return score >= self.screening.threshold if self.screening else self._is_referable(score)

    def blending(self, weight: float) -> Self:
        return self.model_copy(update={"other_eye_weight": weight})

    def _is_referable(self, score: float) -> bool:
        lowest = self.scale.referable_from
        return lowest is not None and bool(self.grades(np.array(score)) >= lowest)

    def status(self, quality: float, appearance: Descriptors) -> str:
        """`ok`, or why a photograph's grade is withheld."""
        if quality < LEAST_QUALITY:
            return UNGRADABLE
        familiar = self.screening.familiar if self.screening else None
        return "ok" if familiar is None or familiar.covers(appearance) else UNFAMILIAR

    def measured_on(self, where: str, looks: NDArray[np.floating]) -> Self:
        """`looks` has a row for each of those photographs: its quality, then its appearance."""
        if self.screening is None:
            return self
        judged = looks[:, 0] >= LEAST_QUALITY
        familiar = Familiar.fit(looks[judged if judged.any() else ~judged, 1:].astype(float))
        screening = self.screening.model_copy(update={"measured_on": where, "familiar": familiar})
        return self.model_copy(update={"screening": screening})

    @classmethod
    def fixed(cls, scale: Scale) -> Self:
        return cls(scale=scale, cuts=[grade + 0.5 for grade in scale.grades[:-1]])

    def fuse(self, scores: NDArray[np.floating], eyes: Sequence[Eye]) -> NDArray[np.float32]:
        fused = scores + self.other_eye_weight * (_other_eye(scores, eyes) - scores)
        return np.asarray(fused, np.float32)

    @classmethod
    def fit(
        cls,
        scores: NDArray[np.floating],
        grades: NDArray[np.int_],
        eyes: Sequence[Eye],
        scale: Scale,
        config: Grading,
    ) -> Self:
        """`scores` must come from models that did not train on these photographs."""
        scores, weight = scores.astype(float), 0.0
        pull = _other_eye(scores, eyes) - scores
        if config.fuse_eyes and np.count_nonzero(pull) >= _LEAST_FOR_CUTS:
            weights = np.linspace(0, 0.5, 11)
            fits = [np.cov(scores + w * pull, grades) for w in weights]
            weight = float(weights[np.argmax([c[0, 1] / np.sqrt(c[0, 0] + 1e-12) for c in fits])])
            scores = scores + weight * pull
        cuts: Any = np.array(cls.fixed(scale).cuts)
        enough = len(scores) >= _LEAST_FOR_CUTS and grades.std() > 0 and scores.std() > 0
        if config.cuts == "matched" and enough:
            # Of all linear rescalings, equal mean and spread give the highest quadratic kappa.
            cuts = scores.mean() + (cuts - grades.mean()) * scores.std() / grades.std()
        screening = None
        if scale.referable_from is not None:
            referable = grades >= scale.referable_from
            screening = _screening(scores, referable, config.target_sensitivity)
        return cls(scale=scale, cuts=cuts.tolist(), screening=screening, other_eye_weight=weight)


def _other_eye(scores: NDArray[np.floating], eyes: Sequence[Eye]) -> NDArray[np.float64]:
    """The mean score of the patient's other eye; a photograph's own score if there is none."""
    by_eye = defaultdict(list)
    for each, score in zip(eyes, scores.tolist(), strict=True):
        if each.patient and each.eye:
            by_eye[each.patient, each.eye].append(score)
    keys = ((each.patient or "", "left" if each.eye == "right" else "right") for each in eyes)
    others = (by_eye.get(key) if each.eye else None for key, each in zip(keys, eyes, strict=True))
    return np.array([fmean(o or [own]) for o, own in zip(others, scores.tolist(), strict=True)])


def _screening(
    scores: NDArray[np.floating], referable: NDArray[np.bool_], target: float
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
