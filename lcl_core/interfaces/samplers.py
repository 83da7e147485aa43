"""Samplers choose what a pair of views shows."""

from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from lcl_core.interfaces.plugin import Plugin
from lcl_core.training.windows import Windows as Windows


@dataclass(frozen=True)
class Pool:
    """The photographs to sample from. Boxes are left, top, right, bottom, in prepared pixels."""

    size: int
    #: (photographs, 4): the field of view of each.
    retinas: NDArray[np.float32]
    #: (lesions, 4), and for each the index of its photograph, in rising order.
    lesions: NDArray[np.float32] = field(default_factory=lambda: np.zeros((0, 4), np.float32))
    lesion_photos: NDArray[np.intp] = field(default_factory=lambda: np.zeros(0, np.intp))
    #: (lesions,): the detector's class and score for each.
    lesion_classes: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    lesion_scores: NDArray[np.float32] = field(default_factory=lambda: np.zeros(0, np.float32))
    #: Which part of its box each lesion fills, packed. `lesion_maps.shape_of` reads it.
    lesion_shapes: NDArray[np.uint8] | None = None

    def lesions_in(self, photo: int) -> NDArray[np.intp]:
        return np.arange(*np.searchsorted(self.lesion_photos, [photo, photo + 1]))

    @cached_property
    def lesion_ranges(self) -> NDArray[np.intp]:
        """(n, 2): the first lesion and the count, for each photograph that has any."""
        _, first, count = np.unique(self.lesion_photos, return_index=True, return_counts=True)
        return np.stack([first, count], axis=1)


class Sampler(Plugin):
    kind = "samplers"
    #: Whether a detector must run first.
    uses_lesions: ClassVar[bool] = False

    def count(self, pool: Pool) -> int:
        """Items in an epoch."""
        return len(pool.retinas)

    @abstractmethod
    def windows(self, pool: Pool, items: NDArray[np.intp], rng: np.random.Generator) -> Windows:
        """Two windows for each of `items`, which are below `count`."""
