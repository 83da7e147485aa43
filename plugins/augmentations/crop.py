"""Random cropping and enlarging."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat

from lcl_core import options
from lcl_core.interfaces.augmentations import GeometricAugmentation, identities
from lcl_core.options import PositiveRange


class Crop(GeometricAugmentation):
    """Shows a random part of the window or, with a factor above 1, its surroundings too."""

    class Options(options.Options):
        factor: PositiveRange = (0.8, 1.2)
        #: Whether `factor` scales the window's side or its area.
        measure: Literal["side", "area"] = "side"
        #: Width over height.
        ratio: PositiveRange = (1.0, 1.0)
        #: A further move, as a share of the view's side.
        shift: NonNegativeFloat = 0.0

    options: Options

    def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
        factor = rng.uniform(*self.options.factor, count)
        side = np.sqrt(factor) if self.options.measure == "area" else factor
        low, high = np.log(self.options.ratio)
        stretch = np.exp(rng.uniform(low, high, count) / 2)
        sides = np.stack([side * stretch, side / stretch], axis=1)
        sides = sides.clip(max=np.maximum(side, 1)[:, None])
        place, shift = rng.uniform(-1, 1, (2, count, 2))
        matrices = identities(count)
        matrices[:, [0, 1], [0, 1]] = sides
        matrices[:, :2, 2] = place * np.abs(1 - sides) + shift * 2 * self.options.shift * sides
        return matrices
