"""What a run's graders say of the photographs that they are tested on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.items import PreparedPhoto, grades_of
from lcl_core.data.splits import deal_folds, highest_in_group
from lcl_core.models.decision import Decision
from lcl_core.pipeline.adapting import Adapting
from lcl_core.pipeline.cohort import Cohort
from lcl_core.pipeline.evaluation import Evaluation
from lcl_core.pipeline.features import Features
from lcl_core.pipeline.fitting import Head
from lcl_core.pipeline.labels import FEWEST_TO_ADAPT
from lcl_core.training.runtime import Runtime

_FOLDS = 10
Items = list[PreparedPhoto]
Scores = NDArray[np.float32]


@dataclass(frozen=True)
class Predictions:
    decision: Decision
    scores: Scores
    grades: NDArray[np.int_]
    #: At the operating point. They mean nothing if there is none.
    referred: NDArray[np.bool_]
    probabilities: NDArray[np.float64]
    #: Those that `lcl grade` would send to review.
    withheld: NDArray[np.bool_]
    validation: dict[str, Any]


def predict(evaluation: Evaluation, items: Items) -> Predictions:
    head, stage = Head.read(evaluation.fit.folder), evaluation.stage

    def score(decision: Decision, some: Items) -> Scores:
        return replace(head, decision=decision).score(stage, evaluation.features, some)

    return replace(_decided(head.decision, score, stage.looks, items), validation=head.validation)


def by_parent(stage: Adapting, items: Items) -> Predictions:
    site = stage.site
    return _decided(site.decision, site.scores, site.looks, items)


def to_cross_validate(stage: Adapting, cohort: Cohort) -> Items:
    """The labelled photographs that may be tested on, or none if they are too few."""
    rows = stage.site.rows(stage.labelled)
    rows = rows[cohort.testable[rows]]
    is_enough = len(rows) >= FEWEST_TO_ADAPT and np.ptp(cohort.people[rows]) > 0
    return [cohort.items[row] for row in rows.tolist()] if is_enough else []


def cross_validate(
    evaluation: Evaluation, stage: Adapting, cohort: Cohort, items: Items
) -> Predictions:
    """Each fold of patients gets its scores, cuts and operating point from a fit on the others."""
    rows, result = stage.site.rows(items), predict(evaluation, items)
    _, first, person = np.unique(cohort.people[rows], return_index=True, return_inverse=True)
    folds = deal_folds(highest_in_group(grades_of(items), person)[first], _FOLDS)[person]
    for fold in np.unique(folds):
        own = np.flatnonzero(folds == fold)
        held, some = np.isin(np.arange(len(cohort.items)), rows[own]), [items[i] for i in own]
        decision = stage.without(cohort.people, held).fit(Path(), Runtime()).decision
        part = _decided(decision, stage.site.scores, stage.looks, some)
        for name in ("scores", "grades", "referred", "probabilities"):
            getattr(result, name)[own] = getattr(part, name)
    return result


def _decided(
    decision: Decision, score: Callable[[Decision, Items], Scores], looks: Features, items: Items
) -> Predictions:
    scores = score(decision, items)
    alone = score(decision.blending(0), items) if decision.other_eye_weight else scores
    statuses = [decision.status(each[0], each[1:]) for each in looks.of(items).astype(float)]
    referred = np.array([*map(decision.refers, scores.tolist(), alone.tolist())])
    point = decision.screening
    probabilities = point.probability(scores) if point else np.zeros(len(scores))
    withheld = np.array(statuses) != "ok"
    grades = decision.grades(scores)
    return Predictions(decision, scores, grades, referred, probabilities, withheld, {})
