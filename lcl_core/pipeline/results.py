"""A run's `metrics.json`."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from lcl_core.data.audit import count_grades, count_patients
from lcl_core.data.items import PreparedPhoto, grades_of
from lcl_core.data.records import SPLITS
from lcl_core.metrics.grading import (
    grading_metrics,
    refused_metrics,
    resampled_kappas,
)
from lcl_core.metrics.resampling import interval
from lcl_core.pipeline.adapting import Adapting
from lcl_core.pipeline.predictions import (
    Predictions,
    by_parent,
    cross_validate,
    predict,
    to_cross_validate,
)
from lcl_core.pipeline.stages import Outcome


@dataclass(frozen=True)
class Tested:
    items: list[PreparedPhoto]
    main: Predictions
    #: Of the starting encoder, or of the grader that was adapted.
    baseline: Predictions | None
    #: Whether they are the labelled photographs, each graded by a fit without its patient.
    cross_validated: bool = False


def results_on_test(outcome: Outcome) -> Tested | None:
    if (evaluation := outcome.evaluation) is None:
        return None
    cohort, stage = outcome.context.cohort, evaluation.stage
    items = cohort.graded("test")
    if not isinstance(stage, Adapting):
        baseline = predict(outcome.baseline, items) if outcome.baseline else None
        return Tested(items, predict(evaluation, items), baseline)
    if items:
        return Tested(items, predict(evaluation, items), by_parent(stage, items))
    if not (items := to_cross_validate(stage, cohort)):
        return None
    main = cross_validate(evaluation, stage, cohort, items)
    return Tested(items, main, by_parent(stage, items), cross_validated=True)


def run_metrics(outcome: Outcome, tested: Tested | None) -> dict[str, Any]:
    context, cohort = outcome.context, outcome.context.cohort
    metrics = _grader_metrics(outcome, tested) if tested else {}
    if context.config.adapts and outcome.evaluation:
        metrics |= {"labels": len(outcome.labelled), "adapted": _adaptation(outcome, tested)}
    if outcome.detector:
        metrics["detector"] = (outcome.detector_test[0] if outcome.detector_test else {}) | {
            "grades_read": outcome.detector.open("detector")["made"].get("grades_read", 0)
        }
        if outcome.detector_test and outcome.marked:
            metrics["detector"]["refused"] = sum(p.split == "test" for p in outcome.marked.unusable)
        if outcome.healthy_eyes:
            metrics["detector"]["healthy_eyes"] = outcome.healthy_eyes
    if outcome.mining_table:
        threshold = round(context.config.mining.threshold, 6)
        used = next(row for row in outcome.mining_table if row["threshold"] == threshold)
        metrics["mining"] = used | {"table": outcome.mining_table}
    seconds: Counter[str] = Counter()
    for name, artifact in context.cache.used.items():
        seconds[name.rpartition("-")[0]] += artifact.seconds  # type: ignore[assignment]
    return metrics | {
        "splits": {
            split: {"images": len(cohort.split(split)), "grades": count_grades(cohort.split(split))}
            for split in SPLITS
        },
        "patients": count_patients(cohort.items),
        "left_out": {problem.kind: len(problem.files) for problem in cohort.left_out},
        "seconds": {stage: round(total, 1) for stage, total in seconds.items()},
    }


def _adaptation(outcome: Outcome, tested: Tested | None) -> dict[str, Any]:
    """How many of the grades that it learnt from could have given no figure."""
    cohort, labelled = outcome.context.cohort, {id(item) for item in outcome.labelled}
    rows = np.array([id(item) in labelled for item in cohort.items], bool)
    return {
        "cross_validated": bool(tested and tested.cross_validated),
        "chosen": int(cohort.chosen[rows].sum()),
        "untestable": int((~cohort.testable[rows]).sum()),
    }


def not_tested(outcome: Outcome, cross_validated: bool = False) -> dict[str, Any]:
    """The graded photographs that might have been in the test set, and are not."""
    cohort, data = outcome.context.cohort, outcome.context.config.data
    given = [photo for photo in cohort.unusable if photo.split == "test"]
    is_drawn = cohort.test_is_drawn or cross_validated
    groups = {
        "refused": [] if data.folds else given,
        "refused_before_split": [
            photo for photo in cohort.unusable if photo.split != "test" and is_drawn
        ],
        "seen_by_model": [item.photo for item in cohort.stale],
        "chosen": [item.photo for item in cohort.unfair],
    }
    absent = (grade for problem in cohort.problems for grade in problem.grades)
    return {"listed_without_file": refused_metrics(absent, data.scale)} | {
        name: refused_metrics((p.grade for p in photos if p.grade is not None), data.scale)
        for name, photos in groups.items()
    }


def _grader_metrics(outcome: Outcome, tested: Tested) -> dict[str, Any]:
    truth, people = grades_of(tested.items), outcome.context.cohort.people_of(tested.items)

    def measured(said: Predictions, rows: Any = slice(None)) -> dict[str, Any]:
        scale, point = said.decision.scale, said.decision.screening
        referrals = (said.referred[rows], said.probabilities[rows]) if point else ()
        result = grading_metrics(
            truth[rows], said.grades[rows], said.scores[rows], people[rows], scale, *referrals
        )
        if point:
            result["screening"]["target_sensitivity"] = point.target_sensitivity
        return result | {"validation": said.validation}

    metrics = measured(tested.main) | {"labels": len(outcome.labelled)}
    metrics |= not_tested(outcome, tested.cross_validated)
    withheld = tested.main.withheld
    metrics["withheld"] = refused_metrics(truth[withheld], tested.main.decision.scale)
    if withheld.any() and not withheld.all():
        metrics["without_withheld"] = measured(tested.main, ~withheld)
    if tested.baseline:
        metrics["baseline"] = baseline = measured(tested.baseline)
        if None not in (metrics["kappa"], baseline["kappa"]):
            both = resampled_kappas(truth, [tested.baseline.grades, tested.main.grades], people)
            gain = metrics["kappa"] - baseline["kappa"]
            metrics["gain"] = {"kappa": gain, "kappa_interval": interval(np.diff(both))}
    return metrics
