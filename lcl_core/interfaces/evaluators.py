"""Evaluators build a grader on an encoder."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.items import PreparedPhoto
from lcl_core.interfaces.plugin import Plugin

if TYPE_CHECKING:
    from torch import Tensor, nn

    from lcl_core.models.encoder import Embedder
    from lcl_core.training.runtime import Job


@dataclass(frozen=True)
class Labelled:
    """The graded photographs that an evaluator may learn from. The test set is not among them."""

    items: list[PreparedPhoto]
    grades: NDArray[np.int_]
    #: One person's photographs share a number.
    groups: NDArray[np.intp]
    is_validation: NDArray[np.bool_]
    #: (n, d) for an evaluator that keeps the encoder frozen; (n, 0) for another.
    features: NDArray[np.float32]
    #: For an evaluator that is not frozen, which trains it in place.
    embedder: "Embedder | None" = None


@dataclass(frozen=True)
class Fit:
    #: What `Evaluator.head` takes.
    head: dict[str, "Tensor"]
    #: A score for each photograph from a model that did not train on it, or NaN. Cut points,
    #: calibration and the operating point are chosen on these.
    held_out_scores: NDArray[np.floating]
    details: dict[str, Any] = field(default_factory=dict)


class Evaluator(Plugin):
    kind = "evaluators"
    #: False for one that trains the embedder in place.
    frozen: ClassVar[bool] = True

    @abstractmethod
    def fit(self, data: Labelled, job: "Job") -> Fit: ...

    @abstractmethod
    def head(self, weights: Mapping[str, "Tensor"]) -> "nn.Module":
        """A module from (n, d) features to (n,) scores on the scale of the grades."""
