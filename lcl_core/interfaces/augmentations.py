"""Augmentations work on a batch, with parameters of their own for each view."""

from abc import abstractmethod
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lcl_core.interfaces.plugin import Plugin
from lcl_core.training.windows import identities as identities

if TYPE_CHECKING:
    from torch import Tensor


class Augmentation(Plugin):
    """Subclass one of the two below."""

    kind = "augmentations"

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.floating]:
        """Random parameters for `count` views."""


class GeometricAugmentation(Augmentation):
    """`draw` gives (count, 3, 3) affine matrices.

    Each maps a point (x, y, 1) of its result to the point of its input that is shown there. Both
    run from -1 to 1. All matrices are composed, and the photograph is resampled once.
    """


class PixelAugmentation(Augmentation):
    """`draw` gives (count, k) numbers, which come back to `apply` on the training device."""

    @abstractmethod
    def apply(self, views: "Tensor", parameters: "Tensor") -> "Tensor":
        """`views` is (n, 3, height, width), from 0 to 1, and may be changed in place."""
