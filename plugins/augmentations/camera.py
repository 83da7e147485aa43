"""The ways in which fundus cameras differ."""

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional

from lcl_core import options
from lcl_core.interfaces.augmentations import PixelAugmentation
from lcl_core.options import Probability


class Camera(PixelAugmentation):
    """Changes exposure, colour balance, contrast and focus. Black stays black."""

    class Options(options.Options):
        #: Each is the largest change of a logarithm.
        exposure: NonNegativeFloat = 0.3
        balance: NonNegativeFloat = 0.15
        contrast: NonNegativeFloat = 0.3
        #: At 1, views range from a 3 by 3 blur to as much sharpening.
        focus: Probability = 0.8

    options: Options

    def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
        o = self.options
        shared, own = rng.uniform(-1, 1, (3, count, 1)), rng.uniform(-1, 1, (2, count, 3))
        gains = np.exp(shared[0] * o.exposure + own[0] * o.balance)
        powers = np.exp(shared[1] * o.contrast + own[1] * o.balance)
        return np.hstack([gains, powers, shared[2] * o.focus])

    def apply(self, views: Tensor, parameters: Tensor) -> Tensor:
        gains, powers, blur = parameters[..., None, None].split(3, dim=1)
        padded = functional.pad(views, (1, 1, 1, 1), mode="replicate")
        lines = padded[..., :-2] + padded[..., 1:-1] + padded[..., 2:]
        blurred = (lines[:, :, :-2] + lines[:, :, 1:-1] + lines[:, :, 2:]) / 9
        views = torch.lerp(views, blurred, blur).clamp_(min=1e-6)
        level = views.mean(dim=(2, 3), keepdim=True)
        return views.div_(level).log_().mul_(powers).exp_().mul_(level * gains).clamp_(max=1)
