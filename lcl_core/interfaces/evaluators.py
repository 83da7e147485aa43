"""Evaluators build a grader on an encoder's features, on lesion measures, or on both."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.findings import MEASURES_PER_CLASS as MEASURES_PER_CLASS
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.scale import Scale
from lcl_core.imaging.picture import Preprocessing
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
    #: (n, d) for an evaluator that keeps the encoder frozen; (n, 0) for another. For one that
    #: `uses_lesions`, the last columns are `MEASURES_PER_CLASS` for each of `lesion_classes`.
    features: NDArray[np.float32]
    #: For an evaluator that is not frozen, which trains it in place.
    embedder: "Embedder | None" = None
    lesion_classes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Fit:
    #: What `Evaluator.head` takes.
    head: dict[str, "Tensor"]
    #: A score for each photograph from a model that did not train on it, or NaN. Cut points,
    #: calibration and the operating point are chosen on these.
    held_out_scores: NDArray[np.floating]
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Adopted:
    """Another program's grader. Its grades are cut halfway."""

    embedder: "Embedder"
    head: dict[str, "Tensor"]
    preprocessing: Preprocessing
    scale: Scale


class Evaluator(Plugin):
    kind = "evaluators"
    #: False for one that trains the embedder in place.
    frozen: ClassVar[bool] = True
    #: Whether a frozen one learns from a detector's lesion measures.
    uses_lesions: ClassVar[bool] = False

    @property
    def uses_encoder(self) -> bool:
        return True

    @abstractmethod
    def fit(self, data: Labelled, job: "Job") -> Fit: ...

    @abstractmethod
    def head(self, weights: Mapping[str, "Tensor"]) -> "nn.Module":
        """A module from (n, d) features to (n,) scores on the scale of the grades."""

    @classmethod
    def adopt(cls, checkpoint: Path) -> Adopted | None:
        """The grader in another program's file, if this plugin knows it."""
        return None
