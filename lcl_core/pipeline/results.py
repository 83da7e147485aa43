"""A run's `metrics.json`."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from lcl_core.data.audit import count_grades
from lcl_core.data.items import PreparedPhoto, grades_of
from lcl_core.data.records import SPLITS
from lcl_core.metrics.grading import (
    calibration,
    decision_rates,
    grading_metrics,
    interval,
    resampled_kappas,
)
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
    context = outcome.context
    baseline = predict(context, outcome.baseline) if outcome.baseline else None
    return Tested(context.cohort.graded("test"), predict(context, outcome.evaluation), baseline)


def run_metrics(outcome: Outcome, tested: Tested | None) -> dict[str, Any]:
    context, cohort = outcome.context, outcome.context.cohort
    metrics = _grader_figures(outcome, tested) if tested else {}
    if outcome.detector:
        metrics["detector"] = (outcome.detector_test[0] if outcome.detector_test else {}) | {
            "grades_read": outcome.detector.open("detector")["made"].get("grades_read", 0)
        }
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
        "left_out": {problem.kind: len(problem.files) for problem in cohort.left_out},
        "seconds": {stage: round(total, 1) for stage, total in seconds.items()},
    }


def _grader_figures(outcome: Outcome, tested: Tested) -> dict[str, Any]:
    truth, people = grades_of(tested.items), outcome.context.cohort.people_of(tested.items)

    def figures(predicted: Predictions) -> dict[str, Any]:
        decision = predicted.decision
        result = grading_metrics(truth, predicted.grades, predicted.scores, people, decision.scale)
        if decision.screening and decision.scale.referable_from is not None:
            positive = truth >= decision.scale.referable_from
            result["screening"] = (
                {"target_sensitivity": decision.screening.target_sensitivity}
                | decision_rates(positive, predicted.scores >= decision.screening.threshold)
                | calibration(positive, decision.screening.probability(predicted.scores))
            )
        return result | {"validation": predicted.validation}

    metrics = figures(tested.main) | {"labels": len(outcome.labelled)}
    if tested.baseline:
        metrics["baseline"] = baseline = figures(tested.baseline)
        if None not in (metrics["kappa"], baseline["kappa"]):
            both = resampled_kappas(truth, [tested.baseline.grades, tested.main.grades], people)
            gain = metrics["kappa"] - baseline["kappa"]
            metrics["gain"] = {"kappa": gain, "kappa_interval": interval(np.diff(both))}
    return metrics
