"""The plots of a run's report."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from lcl_core.data.items import grades_of
from lcl_core.data.splits import label_subset
from lcl_core.errors import LclError
from lcl_core.metrics.grading import quadratic_kappa
from lcl_core.pipeline.evaluation import Evaluation, fit_head, score_test
from lcl_core.pipeline.results import Tested
from lcl_core.pipeline.stages import Outcome
from lcl_core.report.plots import Line, as_image, embedding_map, lines
from lcl_core.support.seeds import derive
from lcl_core.training.logs import LOSSES

_FRACTIONS, _DRAWS, _FEWEST_LABELS, _MOST_POINTS = (0.05, 0.1, 0.25, 0.5), 5, 10, 2000


def plots(outcome: Outcome, tested: Tested, metrics: dict[str, Any]) -> dict[str, Any]:
    drawn: dict[str, bytes] = {}
    if classes := metrics.get("detector", {}).get("classes"):
        recall = np.linspace(0, 1, 101)
        curves = {
            n: Line(recall, c["precision_by_recall"]) for n, c in classes.items() if c["boxes"]
        }
        drawn["precision"] = lines(curves, "Recall", "Precision at IoU 0.5", unit=True)
    if roc := _roc_curves(outcome, tested):
        drawn["roc"] = lines(roc, "1 - specificity", "Sensitivity", unit=True)
    arms = {"This grader": (outcome.evaluation, metrics)}
    if outcome.baseline and outcome.baseline != outcome.evaluation:
        arms["Starting encoder"] = (outcome.baseline, metrics["baseline"])
    if outcome.evaluation and outcome.evaluation.frozen:
        curves = {n: _label_curve(outcome, e, m["kappa"]) for n, (e, m) in arms.items() if e}
        drawn["labels"] = lines(curves, "Labelled photographs", "Test kappa", log_x=True)
    if outcome.evaluation and len(tested.items) > 2:
        scale, step = outcome.context.config.data.scale, -(-len(tested.items) // _MOST_POINTS)
        features = outcome.evaluation.features.of(tested.items[::step])
        names = dict(zip(scale.grades, scale.names, strict=True))
        drawn["embedding"] = embedding_map(features, grades_of(tested.items)[::step], names)
    return {name: as_image(svg) for name, svg in drawn.items()} | {"losses": list(_losses(outcome))}


def _roc_curves(outcome: Outcome, tested: Tested) -> dict[str, Line]:
    from sklearn.metrics import roc_curve

    referable_from = outcome.context.config.data.scale.referable_from
    if (
        referable_from is None
        or len({*(positive := grades_of(tested.items) >= referable_from)}) < 2
    ):
        return {}
    arms = {"This grader": tested.main}
    if tested.baseline and outcome.baseline != outcome.evaluation:
        arms["Starting encoder"] = tested.baseline
    return {name: Line(*roc_curve(positive, arm.scores)[:2]) for name, arm in arms.items()}


def _label_curve(outcome: Outcome, evaluation: Evaluation, full_kappa: float | None) -> Line:
    """Refits the head on subsets of the labels that this run was allowed."""
    context, labelled = outcome.context, outcome.labelled
    truth = grades_of(context.cohort.graded("test"))
    kappas = {len(labelled): [full_kappa]}
    for fraction in _FRACTIONS:
        count = round(fraction * len(labelled))
        for draw in range(0 if count < _FEWEST_LABELS else _DRAWS if count < 1000 else 1):
            subset = label_subset(labelled, fraction, derive(0, "curve", draw))
            # A subset may be too small for this evaluator, and then has no point on the curve.
            with suppress(LclError):
                fit, decision, _ = fit_head(
                    context, subset, evaluation.features, None, evaluation.fit.folder
                )
                grades = decision.grades(score_test(context, evaluation, fit.head, decision))
                kappas.setdefault(count, []).append(quadratic_kappa(truth, grades))
    values = [np.array(kappas[count], float) for count in sorted(kappas)]
    band = np.transpose([(each.min(), each.max()) for each in values])
    return Line(sorted(kappas), [each.mean() for each in values], band)


def _losses(outcome: Outcome) -> Iterator[tuple[str, str]]:
    folders = {
        "Detector": outcome.detector and outcome.detector.path,
        "Pretraining": outcome.encoder and outcome.encoder.path,
        "Fine-tuning": outcome.evaluation and outcome.evaluation.fit.folder,
    }
    for title, folder in folders.items():
        if folder and (folder / LOSSES).exists():
            rows = np.loadtxt(folder / LOSSES, delimiter=",", skiprows=1, ndmin=2)
            means = np.array(
                [part.mean(axis=0) for part in np.array_split(rows, min(len(rows), 60))]
            )
            yield title, as_image(lines({"": Line(means[:, 0], means[:, 1])}, "Step", "Loss"))
