"""How well referable eyes are told from the others."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lcl_core.metrics.resampling import Interval, interval, resampled_by

Flags = NDArray[np.bool_]


def roc_auc(positive: Flags, scores: NDArray[np.floating]) -> float | None:
    return ratio(
        _beaten(scores[positive], scores[~positive]).sum(), positive.sum() * (~positive).sum()
    )


def _beaten(scores: NDArray[np.floating], others: NDArray[np.floating]) -> NDArray[np.float64]:
    """How many of `others` lie below each score. A tie counts half."""
    others = np.sort(others)
    return (others.searchsorted(scores, "left") + others.searchsorted(scores, "right")) / 2


def auc_metrics(positive: Flags, scores: NDArray[np.floating], people: ArrayLike) -> dict[str, Any]:
    """The interval resamples each photograph's own share of pairs in order, as DeLong's does."""
    if (auc := roc_auc(positive, scores)) is None:
        return {"auc": None, "auc_interval": None}
    shares = np.empty(len(scores))
    shares[positive] = _beaten(scores[positive], scores[~positive]) / (~positive).sum()
    shares[~positive] = 1 - _beaten(scores[~positive], scores[positive]) / positive.sum()
    resamples = _class_means(shares, positive, people).sum(axis=1) - auc
    return {"auc": auc, "auc_interval": interval(resamples.clip(0, 1))}


def decision_rates(positive: Flags, flagged: Flags, people: ArrayLike) -> dict[str, Any]:
    hits, rejections = (positive & flagged).sum(), (~positive & ~flagged).sum()
    sensitivities, specificities = _class_means(positive == flagged, positive, people).T
    return {
        "sensitivity": ratio(hits, positive.sum()),
        "sensitivity_interval": _rate_interval(sensitivities, people, positive),
        "specificity": ratio(rejections, (~positive).sum()),
        "specificity_interval": _rate_interval(specificities, people, ~positive),
        "ppv": ratio(hits, flagged.sum()),
        "npv": ratio(rejections, (~flagged).sum()),
    }


def _rate_interval(resamples: NDArray[np.float64], people: ArrayLike, among: Flags) -> Interval:
    """With no miss, or no hit, all resamples are alike. The exact binomial bound stands in."""
    ends = interval(resamples)
    if ends not in ([0, 0], [1, 1]):
        return ends
    bound = 0.025 ** (1 / len(np.unique(np.asarray(people)[among])))
    return [bound, 1.0] if ends == [1, 1] else [0.0, 1 - bound]


def _class_means(values: NDArray[Any], positive: Flags, people: ArrayLike) -> NDArray[np.float64]:
    """(resamples, 2): the mean among the positives, and among the negatives."""
    classes = np.column_stack([positive, ~positive])
    sums = resampled_by(people, np.stack([classes * values[:, None], classes], axis=1))
    with np.errstate(invalid="ignore"):
        return sums[:, 0] / sums[:, 1]


def calibration(positive: Flags, probability: NDArray[np.floating]) -> dict[str, Any]:
    """The Brier score, and the expected calibration error over ten equal bins."""
    bins = np.minimum((probability * 10).astype(int), 9)
    gaps = np.bincount(bins, weights=probability - positive)
    return {
        "brier": float(np.mean((probability - positive) ** 2)),
        "calibration_error": float(np.abs(gaps).sum() / len(positive)),
    }


def ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None
