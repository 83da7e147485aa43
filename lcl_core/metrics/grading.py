"""Agreement between true and predicted grades."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lcl_core.data.scale import Scale
from lcl_core.metrics.resampling import interval, resampled_by
from lcl_core.metrics.screening import auc_metrics, calibration, decision_rates, ratio


def quadratic_kappa(truth: ArrayLike, predicted: ArrayLike) -> float | None:
    """Distances are between the grades' numbers, so grades that do not occur still count.

    None where it is undefined: when both sides give everything one and the same grade.
    """
    return _finite(kappa_of_sums(moments(truth, predicted).sum(axis=0)))


def moments(truth: ArrayLike, predicted: ArrayLike) -> NDArray[np.float64]:
    """Kappa depends on the photographs only through the sums of these."""
    t, p = np.broadcast_arrays(np.asarray(truth, np.float64), np.asarray(predicted, np.float64))
    return np.stack([np.ones_like(t), t, p, t * t + p * p, t * p], axis=-1)


def kappa_of_sums(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    count, truth, predicted, squares, products = np.moveaxis(sums, -1, 0)
    with np.errstate(all="ignore"):
        chance = squares * count - 2 * truth * predicted
        return np.asarray(1 - (squares - 2 * products) * count / chance)


def resampled_kappas(
    truth: ArrayLike, predictions: Sequence[ArrayLike], groups: ArrayLike
) -> NDArray[np.float64]:
    """(RESAMPLES, predictions): people drawn with replacement, the same ones for each column."""
    each = np.stack([moments(truth, predicted) for predicted in predictions], axis=1)
    return kappa_of_sums(resampled_by(groups, each))


def grading_metrics(
    truth: NDArray[np.int_],
    predicted: NDArray[np.int_],
    scores: NDArray[np.floating],
    groups: ArrayLike,
    scale: Scale,
    referred: NDArray[np.bool_] | None = None,
    probabilities: NDArray[np.floating] | None = None,
) -> dict[str, Any]:
    """The last two are what a grader with an operating point says of each photograph."""
    confusion = np.zeros((len(scale.names),) * 2, int)
    np.add.at(confusion, (truth - scale.first, predicted - scale.first), 1)
    highest = truth == scale.grades[-1]
    top = {"n": int(highest.sum()), "recall": ratio(confusion[-1, -1], highest.sum())}
    screening: dict[str, Any] = {"referable": None}
    if scale.referable_from is not None:
        positive, flagged = truth >= scale.referable_from, predicted >= scale.referable_from
        screening["referable"] = auc_metrics(positive, scores, groups)
        screening["referable"] |= decision_rates(positive, flagged, groups)
        if referred is not None and probabilities is not None:
            flagged = referred
            screening["screening"] = decision_rates(positive, flagged, groups)
            screening["screening"] |= calibration(positive, probabilities)
        top["referred"] = ratio(flagged[highest].sum(), highest.sum())
    kappa, note = quadratic_kappa(truth, predicted), dict[str, Any]()
    if np.ptp(truth) == 0:
        verdict = "undefined" if kappa is None else "0 whatever is predicted"
        note = {"note": f"All true grades are the same, so kappa is {verdict}."}
    return note | {
        "kappa": kappa,
        "kappa_interval": interval(resampled_kappas(truth, [predicted], groups)),
        "n": len(truth),
        "accuracy": float(np.mean(truth == predicted)),
        "confusion": confusion.tolist(),
        "highest_grade": top,
        **screening,
    }


def refused_metrics(true_grades: Iterable[int], scale: Scale) -> dict[str, Any]:
    """The graded photographs that got no prediction, and so are in none of the other metrics."""
    counts, lowest = Counter(int(grade) for grade in true_grades), scale.referable_from
    return {
        "n": counts.total(),
        "grades": {str(grade): counts[grade] for grade in sorted(counts)},
        "referable": None if lowest is None else sum(counts[g] for g in counts if g >= lowest),
    }


def refused_sentence(metrics: Mapping[str, Any]) -> str | None:
    """What `metrics["refused"]` says, or None if nothing was left out."""
    refused = metrics.get("refused")
    if not (refused and refused["n"]):
        return None
    grades = ", ".join(f"{n:,} of grade {grade}" for grade, n in refused["grades"].items())
    referable = f"; {refused['referable']:,} referable" if refused["referable"] else ""
    total = refused["n"] + metrics["n"]
    return f"Left out with no prediction: {refused['n']:,} of {total:,} ({grades}{referable})"


def _finite(value: Any) -> float | None:
    return float(value) if np.isfinite(value) else None
