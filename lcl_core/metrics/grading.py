"""Agreement between true and predicted grades."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lcl_core.data.scale import Scale
from lcl_core.support.seeds import generator

RESAMPLES = 2000
Interval = list[float] | None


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
    _, person = np.unique(np.asarray(groups), return_inverse=True)
    people = int(person.max()) + 1
    sums = np.zeros((people, len(predictions), 5))
    np.add.at(sums, person, np.stack([moments(truth, each) for each in predictions], axis=1))
    return kappa_of_sums(resampled_sums(sums))


def resampled_sums(by_person: NDArray[np.float64]) -> NDArray[np.float64]:
    """(RESAMPLES, ...): totals over people drawn with replacement, the same ones on every call."""
    rng, people = generator(0, "bootstrap"), len(by_person)
    flat, totals = by_person.reshape(people, -1), []
    for block in np.array_split(np.arange(RESAMPLES), min(RESAMPLES, 1 + people // 500)):
        drawn = (
            rng.integers(people, size=(len(block), people)) + people * (block - block[0])[:, None]
        )
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        totals.append(counts @ flat)
    return np.concatenate(totals).reshape(RESAMPLES, *by_person.shape[1:])


def interval(resamples: NDArray[np.float64]) -> Interval:
    """The middle 95% of the resamples that are defined."""
    defined = resamples[np.isfinite(resamples)]
    return np.percentile(defined, [2.5, 97.5]).tolist() if len(defined) else None


def roc_auc(positive: NDArray[np.bool_], scores: NDArray[np.floating]) -> float | None:
    negatives, positives = np.sort(scores[~positive]), scores[positive]
    beaten = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return _ratio(beaten.sum() / 2, len(negatives) * len(positives))


def decision_rates(positive: NDArray[np.bool_], flagged: NDArray[np.bool_]) -> dict[str, Any]:
    hits, rejections = (positive & flagged).sum(), (~positive & ~flagged).sum()
    return {
        "sensitivity": _ratio(hits, positive.sum()),
        "specificity": _ratio(rejections, (~positive).sum()),
        "ppv": _ratio(hits, flagged.sum()),
        "npv": _ratio(rejections, (~flagged).sum()),
    }


def calibration(positive: NDArray[np.bool_], probability: NDArray[np.floating]) -> dict[str, Any]:
    """The Brier score, and the expected calibration error over ten equal bins."""
    bins = np.minimum((probability * 10).astype(int), 9)
    gaps = np.bincount(bins, weights=probability - positive)
    return {
        "brier": float(np.mean((probability - positive) ** 2)),
        "calibration_error": float(np.abs(gaps).sum() / len(positive)),
    }


def grading_metrics(
    truth: NDArray[np.int_],
    predicted: NDArray[np.int_],
    scores: NDArray[np.floating],
    groups: ArrayLike,
    scale: Scale,
) -> dict[str, Any]:
    confusion = np.zeros((len(scale.names),) * 2, int)
    np.add.at(confusion, (truth - scale.first, predicted - scale.first), 1)
    referable = None
    if scale.referable_from is not None:
        positive = truth >= scale.referable_from
        referable = {"auc": roc_auc(positive, scores)}
        referable |= decision_rates(positive, predicted >= scale.referable_from)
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
        "referable": referable,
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


def _ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None


def _finite(value: Any) -> float | None:
    return float(value) if np.isfinite(value) else None
