"""Ridge regression, with its penalty chosen on held-out labels."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from lcl_core.interfaces.evaluators import Fit, Labelled

from .shared import Selection, folds, least_error

Matrix = NDArray[np.float32]


def spreads(features: Matrix) -> Matrix:
    """A feature that is nearly dead on these photographs must not be blown up on others."""
    spread = features.std(axis=0)
    return np.asarray(np.maximum(spread, 0.1 * spread.mean() + 1e-12))


def fit_ridge(
    data: Labelled,
    choices: Sequence[float],
    selection: Selection,
    scale: Callable[[Matrix], Matrix | float],
) -> Fit:
    """The head suits `LinearHead`. The penalty acts on the features divided by their `scale`."""
    penalties = np.array(choices)

    def solve(
        rows: NDArray[np.intp], tried: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], ...]:
        features = data.features[rows]
        return _ridge(features, scale(features), data.grades[rows], tried)

    pairs, final = folds(data, selection)
    held_out = np.full((len(data.grades), len(penalties)), np.nan)
    for fitted, held in pairs:
        weights, biases = solve(fitted, penalties)
        held_out[held] = data.features[held] @ weights.T + biases
    best = least_error(held_out, data.grades)
    weights, biases = solve(final, penalties[[best]])
    head = {"weight": torch.tensor(weights).float(), "bias": torch.tensor(biases).float()}
    return Fit(head, held_out[:, best], {"penalty": float(penalties[best])})


def _ridge(
    features: Matrix,
    spread: Matrix | float,
    grades: NDArray[np.int_],
    penalties: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Weights (penalties, d) and biases, for the features as they are given."""
    mean, target = features.mean(axis=0), grades - grades.mean()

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
