"""Linear evaluation: ridge regression on frozen features."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat
from torch import Tensor, nn

from lcl_core import options
from lcl_core.interfaces.evaluators import Evaluator, Fit, Labelled
from lcl_core.training.runtime import Job

from .shared import LinearHead, Selection, folds, least_error


class Linear(Evaluator):
    """One output on standardised frozen features, fitted by least squares with a penalty."""

    class Options(options.Options):
        penalties: list[PositiveFloat] = Field([10 ** (n / 2) for n in range(11)], min_length=1)
        #: How the penalty is chosen. Cross-validation learns from validation labels too.
        select: Selection = "cross-validation"

    options: Options

    def fit(self, data: Labelled, job: Job) -> Fit:
        penalties = np.array(self.options.penalties)
        pairs, final = folds(data, self.options.select)
        held_out = np.full((len(data.grades), len(penalties)), np.nan)
        for fitted, held in pairs:
            weights, biases = ridge(data.features[fitted], data.grades[fitted], penalties)
            held_out[held] = data.features[held] @ weights.T + biases
        best = least_error(held_out, data.grades)
        weights, biases = ridge(data.features[final], data.grades[final], penalties[[best]])
        head = {"weight": torch.tensor(weights).float(), "bias": torch.tensor(biases).float()}
        return Fit(head, held_out[:, best], {"penalty": float(penalties[best])})

    def head(self, weights: Mapping[str, Tensor]) -> nn.Module:
        return LinearHead(weights)


def ridge(
    features: NDArray[np.float32], grades: NDArray[np.int_], penalties: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Weights (penalties, d) and biases for raw features; the penalty acts on standardised ones."""
    mean, spread = features.mean(axis=0), features.std(axis=0)
    # A feature that is nearly dead on these photographs must not be blown up on others.
    spread = np.maximum(spread, 0.1 * spread.mean() + 1e-12)
    target = grades - grades.mean()

    def standardised(rows: slice) -> NDArray[np.float64]:
        return np.asarray((features[rows] - mean) / spread, np.float64)

    # One decomposition, of the smaller Gram matrix, serves every penalty.
    if len(features) <= features.shape[1]:
        x = standardised(slice(None))
        values, vectors = np.linalg.eigh(x @ x.T)
        weights = (target @ vectors / (values + penalties[:, None])) @ vectors.T @ x
    else:
        gram, moment = np.zeros((features.shape[1],) * 2), np.zeros(features.shape[1])
        for start in range(0, len(features), 2048):
            x = standardised(slice(start, start + 2048))
            gram += x.T @ x
            moment += target[start : start + 2048] @ x
        values, vectors = np.linalg.eigh(gram)
        weights = (moment @ vectors / (values + penalties[:, None])) @ vectors.T
    weights /= spread
    return weights, grades.mean() - weights @ mean
