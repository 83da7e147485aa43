"""Random rotation."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from lcl_core import options
from lcl_core.interfaces.augmentations import GeometricAugmentation, identities


class Rotation(GeometricAugmentation):
    """Turns the view about its centre, by up to `degrees` either way."""

    class Options(options.Options):
        degrees: float = Field(180.0, ge=0, le=180)

    options: Options

    def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
        angle = np.radians(rng.uniform(-self.options.degrees, self.options.degrees, count))
        matrices = identities(count)
        matrices[:, 0, 0] = matrices[:, 1, 1] = np.cos(angle)
        matrices[:, 1, 0], matrices[:, 0, 1] = np.sin(angle), -np.sin(angle)
        return matrices
