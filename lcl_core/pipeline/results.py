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
from lcl_core.pipeline.evaluation import Predictions, predict
from lcl_core.pipeline.stages import Outcome


@dataclass(frozen=True)
class Tested:
    items: list[PreparedPhoto]
    main: Predictions
    baseline: Predictions | None


def results_on_test(outcome: Outcome) -> Tested | None:
    if outcome.evaluation is None:
        return None
    items = outcome.context.cohort.graded("test")
    baseline = predict(outcome.baseline, items) if outcome.baseline else None
    return Tested(items, predict(outcome.evaluation, items), baseline)


def run_metrics(outcome: Outcome, tested: Tested | None) -> dict[str, Any]:
    context, cohort = outcome.context, outcome.context.cohort
    metrics = _grader_metrics(outcome, tested) if tested else {}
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


def _omitted(outcome: Outcome) -> dict[str, Any]:
    """The graded photographs that might have been in the test set, and are not."""
    cohort, data = outcome.context.cohort, outcome.context.config.data
    given = [photo for photo in cohort.unusable if photo.split == "test"]
    groups = {
        "refused": [] if data.folds else given,
        "refused_before_split": [
            photo for photo in cohort.unusable if photo.split != "test" and cohort.test_is_drawn
        ],
        "seen_by_model": [item.photo for item in cohort.stale],
    }
    absent = (grade for problem in cohort.problems for grade in problem.grades)
    return {"listed_without_file": refused_metrics(absent, data.scale)} | {
        name: refused_metrics((p.grade for p in photos if p.grade is not None), data.scale)
        for name, photos in groups.items()
    }


def _grader_metrics(outcome: Outcome, tested: Tested) -> dict[str, Any]:
    truth, people = grades_of(tested.items), outcome.context.cohort.people_of(tested.items)

    def measured(predicted: Predictions, rows: Any = slice(None)) -> dict[str, Any]:
        decision, scores = predicted.decision, predicted.scores[rows]
        point = decision.screening
        said = (scores >= point.threshold, point.probability(scores)) if point else ()
        result = grading_metrics(
            truth[rows], predicted.grades[rows], scores, people[rows], decision.scale, *said
        )
        if point:
            result["screening"]["target_sensitivity"] = point.target_sensitivity
        return result | {"validation": predicted.validation}

    metrics = measured(tested.main) | {"labels": len(outcome.labelled)} | _omitted(outcome)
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
