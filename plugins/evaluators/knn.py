"""Nearest-neighbour evaluation on frozen features."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from lcl_core import options
from lcl_core.interfaces.evaluators import Evaluator, Fit, Labelled
from lcl_core.toolkit.networks import apply_head
from lcl_core.training.runtime import Job

from .shared import Selection, folds


class Knn(Evaluator):
    """The mean grade of the `k` nearest labelled photographs, weighted by cosine similarity."""

    class Options(options.Options):
        k: PositiveInt = 10
        temperature: PositiveFloat = 0.1
        select: Selection = "cross-validation"

    options: Options

    def fit(self, data: Labelled, job: Job) -> Fit:
        pairs, final = folds(data, self.options.select)
        held_out = np.full(len(data.grades), np.nan)
        for fitted, held in pairs:
            held_out[held] = apply_head(self.head(_memory(data, fitted)), data.features[held])
        return Fit(_memory(data, final), held_out)

    def head(self, weights: Mapping[str, Tensor]) -> nn.Module:
        return _Neighbours(weights, self.options.k, self.options.temperature)


def _memory(data: Labelled, rows: NDArray[np.intp]) -> dict[str, Tensor]:
    features = torch.tensor(data.features[rows])
    mean = features.mean(dim=0)
    directions = functional.normalize(features - mean, dim=1)
    return {
        "mean": mean,
        "directions": directions,
        "grades": torch.tensor(data.grades[rows]).float(),
    }


class _Neighbours(nn.Module):
    mean: Tensor
    directions: Tensor
    grades: Tensor

    def __init__(self, weights: Mapping[str, Tensor], k: int, temperature: float) -> None:
        super().__init__()
        for name, tensor in weights.items():
            self.register_buffer(name, tensor)
        self._k, self._temperature = min(k, len(self.grades)), temperature

    def forward(self, features: Tensor) -> Tensor:
        cosines = functional.normalize(features - self.mean, dim=1) @ self.directions.T
        nearest, which = cosines.topk(self._k, dim=1)
        return ((nearest / self._temperature).softmax(dim=1) * self.grades[which]).sum(dim=1)
