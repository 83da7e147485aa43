"""What the evaluators share."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from lcl_core.errors import LclError
from lcl_core.interfaces.evaluators import Labelled
from lcl_core.toolkit.basics import deal_folds

Selection = Literal["cross-validation", "validation"]
Fold = tuple[NDArray[np.intp], NDArray[np.intp]]


class LinearHead(nn.Linear):
    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        super().__init__(weights["weight"].shape[1], 1)
        self.load_state_dict(weights)

    def reset_parameters(self) -> None:
        """Random ones would be replaced at once, and would move the host's generator."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input)[:, 0]


def folds(data: Labelled, selection: Selection) -> tuple[list[Fold], NDArray[np.intp]]:
    """Pairs of rows to fit on and rows to hold out, and then the rows of the final fit."""
    rows = np.arange(len(data.grades))
    if selection == "validation":
        training, validation = rows[~data.is_validation], rows[data.is_validation]
        if not len(validation) or not len(training):
            raise LclError(
                "Too few labels for both training and validation. "
                "Raise data.label_fraction or data.validation_fraction."
            )
        return [(training, validation)], training
    people, person = np.unique(data.groups, return_inverse=True)
    if len(people) < 2:
        raise LclError("Cross-validation needs labelled photographs of at least two patients.")
    highest = np.full(len(people), data.grades.min())
    np.maximum.at(highest, person, data.grades)
    fold = deal_folds(highest)[person]
    return [(rows[fold != each], rows[fold == each]) for each in np.unique(fold)], rows


def least_error(candidates: NDArray[np.floating], grades: NDArray[np.int_]) -> int:
    """The column of held-out scores with the least squared error."""
    return int(np.nanmean((candidates - grades[:, None]) ** 2, axis=0).argmin())
