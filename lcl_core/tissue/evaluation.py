"""`lcl tissue evaluate`: the experiments of Abbas and Sivaswamy."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from lcl_core.data.splits import deal_folds
from lcl_core.metrics.curves import Curve, roc_points
from lcl_core.metrics.screening import roc_auc
from lcl_core.tissue.classifier import TissueClassifier
from lcl_core.tissue.patches import PatchSet


@dataclass(frozen=True)
class Trial:
    """One test set: its metrics, and each task's cross-validated ROC curve."""

    patches: PatchSet
    metrics: dict[str, Any]
    curves: dict[str, Curve]


def run_trial(classifier: TissueClassifier, patches: PatchSet) -> Trial:
    classes, plugin = classifier.classes, classifier.plugin
    labels = np.array([classes.index(name) for name in patches.classes])
    features = plugin.features(patches.pixels, np.unique(labels).tolist())
    shares, colours = plugin.probabilities(patches.pixels), patches.pixels.mean(axis=(1, 2))
    control = make_pipeline(StandardScaler(), SVC(kernel="poly", degree=3, coef0=1))
    tasks = {t: np.isin(classes, members) for t, members in classifier.config.tasks.items()}
    if not any(members.any() for members in tasks.values()):
        tasks = dict(zip(classes, np.eye(len(classes), dtype=bool), strict=True))
    metrics, curves = {}, {}
    for task, members in tasks.items():
        positive = members[labels]
        if positive.all() or not positive.any():
            continue
        scores = cross_validated(plugin.classifier(), features, positive, patches.photographs)
        by_colour = cross_validated(control, colours, positive, patches.photographs)
        metrics[task] = {
            "auc": None if scores is None else roc_auc(positive, scores),
            "auc_frozen": roc_auc(positive, shares[:, members].sum(axis=1)),
            "auc_mean_colour": None if by_colour is None else roc_auc(positive, by_colour),
            "positive_photographs": len(set(patches.photographs[positive])),
        }
        if scores is not None:
            curves[task] = roc_points(positive, scores)
    confusion = confusion_matrix(labels, shares.argmax(axis=1), labels=range(len(classes)))
    summary = {"patches": patches.counts, "notes": list(patches.notes)}
    return Trial(patches, summary | {"tasks": metrics, "confusion": confusion.tolist()}, curves)


def cross_validated(
    estimator: Any,
    features: NDArray[np.floating],
    positive: NDArray[np.bool_],
    photographs: NDArray[np.str_],
) -> NDArray[np.float64] | None:
    """Each patch's score from a fold that never saw its photograph; None if there are too few."""
    group = np.unique(photographs, return_inverse=True)[1]
    # By their share of positives, so a rare class reaches several folds.
    share = np.bincount(group, positive) / np.bincount(group)
    fold = deal_folds(share)[group]
    scores = np.empty(len(positive))
    for held in (fold == each for each in np.unique(fold)):
        if len({*positive[~held]}) < 2:
            return None
        fitted = clone(estimator).fit(features[~held], positive[~held])
        scores[held] = fitted.decision_function(features[held])
    return scores
