"""Random mirroring."""

import numpy as np
from numpy.typing import NDArray

from lcl_core import options
from lcl_core.interfaces.augmentations import GeometricAugmentation, identities
from lcl_core.options import Probability


class Flip(GeometricAugmentation):
    """Mirrors the view left to right and top to bottom, each with its own probability."""

    class Options(options.Options):
        horizontal: Probability = 0.5
        vertical: Probability = 0.5

    options: Options

    def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
        flipped = rng.random((count, 2)) < (self.options.horizontal, self.options.vertical)
        matrices = identities(count)
        matrices[:, [0, 1], [0, 1]] = np.where(flipped, -1, 1)
        return matrices
