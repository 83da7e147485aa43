"""The cubic SVM on the latent factor models' scores."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ..softmax import softmax_rows
from .gibbs import Array


def cubic_svm(standardise: bool, penalty: float) -> Any:
    """Without `standardise`, scikit-learn's defaults on the raw scores, as the paper has it."""
    if standardise:
        return make_pipeline(
            StandardScaler(), SVC(C=penalty, kernel="poly", degree=3, coef0=1, gamma="auto")
        )
    return make_pipeline(
        StandardScaler(with_mean=False, with_std=False), SVC(C=penalty, kernel="poly", degree=3)
    )


@dataclass(frozen=True)
class StoredSvm:
    """One SVM for each class against the rest, and a softmax over them, as plain arrays."""

    shift: Array
    scale: Array
    #: The kernel is (points @ x + offset) ** 3.
    points: Array
    offset: Array
    weights: Array
    bias: Array

    @classmethod
    def fit(
        cls, scores: Array, labels: NDArray[np.int_], standardise: bool, penalty: float
    ) -> Self:
        classes = np.unique(labels)
        machines = [cubic_svm(standardise, penalty).fit(scores, labels == each) for each in classes]
        scaler, first = machines[0]
        duals = np.zeros((len(scores), len(classes)))
        for column, (_, machine) in enumerate(machines):
            duals[machine.support_, column] = machine.dual_coef_[0]
        margins = np.transpose([machine.decision_function(scores) for machine in machines])
        link = LogisticRegression(C=0.3, max_iter=1000).fit(margins, labels)
        mix, level = softmax_rows(link)
        used, width = duals.any(axis=1), scores.shape[1]
        return cls(
            shift=scaler.mean_ if standardise else np.zeros(width),
            scale=scaler.scale_ if standardise else np.ones(width),
            points=scaler.transform(scores[used]) * first._gamma,
            offset=np.array([first.coef0], float),
            weights=duals[used] @ mix.T,
            bias=mix @ [machine.intercept_[0] for _, machine in machines] + level,
        )

    def probabilities(self, scores: Array) -> Array:
        products = (scores - self.shift) / self.scale @ self.points.T + self.offset
        return np.asarray(
            softmax(products * products * products @ self.weights + self.bias, axis=1)
        )
