"""Tissue models classify small square patches of a photograph."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lcl_core.interfaces.plugin import Plugin

if TYPE_CHECKING:
    from torch import Tensor

    from lcl_core.training.runtime import Job, Runtime

#: (n, side, side, 3), RGB.
Patches = NDArray[np.uint8]
LEAST_PER_CLASS = 4


class TissueModel(Plugin):
    kind = "tissue_models"

    @abstractmethod
    def fit(
        self, patches: Patches, labels: NDArray[np.int_], photographs: NDArray[np.intp], job: "Job"
    ) -> dict[str, "Tensor"]:
        """What `restore` takes. Labels run from 0; `photographs` tells which patches are kin."""

    @abstractmethod
    def restore(self, weights: dict[str, "Tensor"], runtime: "Runtime") -> None: ...

    @abstractmethod
    def probabilities(self, patches: Patches, quick: bool = False) -> NDArray[np.floating]:
        """(n, classes). `quick` allows an approximation, for mapping whole photographs."""

    @abstractmethod
    def features(
        self, patches: Patches, classes: Sequence[int] | None = None
    ) -> NDArray[np.floating]:
        """(n, d): what `classifier` learns from, in a test set that has only these classes."""

    def classifier(self) -> Any:
        """A new scikit-learn classifier with a `decision_function`."""
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        return make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=2000))

    def distances(self) -> NDArray[np.floating] | None:
        """(classes, classes), if the model has a measure of how far apart they are."""
        return None

    def dictionary(self) -> NDArray[np.floating] | None:
        """(classes, atoms, side, side), if the model builds patches from such pictures."""
        return None
