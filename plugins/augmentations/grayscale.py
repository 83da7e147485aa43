"""Random removal of colour."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lcl_core import options
from lcl_core.interfaces.augmentations import PixelAugmentation
from lcl_core.options import Probability


class Grayscale(PixelAugmentation):
    """Turns a view grey with probability `p`."""

    class Options(options.Options):
        p: Probability = 0.2

    options: Options

    def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
        return (rng.random((count, 1)) < self.options.p).astype(np.float64)

    def apply(self, views: Tensor, parameters: Tensor) -> Tensor:
        return views.lerp_(luminance(views), parameters.view(-1, 1, 1, 1))


def luminance(views: Tensor) -> Tensor:
    """(n, 1, height, width), by the weights of ITU-R BT.601."""
    red, green, blue = views.split(1, dim=1)
    return torch.mul(red, 0.2989).add_(green, alpha=0.587).add_(blue, alpha=0.114)
