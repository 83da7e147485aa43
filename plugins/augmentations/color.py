"""Random colour distortion."""

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor

from lcl_core import options
from lcl_core.interfaces.augmentations import PixelAugmentation
from lcl_core.options import Probability

from .grayscale import luminance


class Color(PixelAugmentation):
    """Changes brightness, contrast, saturation and hue in that order, each as torchvision does."""

    class Options(options.Options):
        brightness: Probability = 0.4
        contrast: Probability = 0.4
        saturation: Probability = 0.4
        hue: float = Field(0.1, ge=0, le=0.5)
        p: Probability = 1.0

    options: Options

    def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
        o = self.options
        changes = rng.uniform(-1, 1, (count, 4)) * (o.brightness, o.contrast, o.saturation, o.hue)
        return np.asarray(changes * (rng.random((count, 1)) < o.p) + (1, 1, 1, 0))

    def apply(self, views: Tensor, parameters: Tensor) -> Tensor:
        brightness, contrast, saturation, hue = parameters.T[..., None, None, None]
        views.mul_(brightness).clamp_(max=1)
        mean = luminance(views.mean(dim=(2, 3), keepdim=True))
        views.mul_(contrast).add_(mean * (1 - contrast)).clamp_(0, 1)
        grey = luminance(views).mul_(1 - saturation)
        views.mul_(saturation).add_(grey).clamp_(0, 1)
        return _turn_hue(views, hue) if self.options.hue else views


def _turn_hue(views: Tensor, turns: Tensor) -> Tensor:
    """An exact round trip through HSV, by arithmetic alone: masks and modulo are slow on a CPU."""
    red, green, blue = views.split(1, dim=1)
    highest = torch.maximum(torch.maximum(red, green), blue)
    chroma = highest - torch.minimum(torch.minimum(red, green), blue)
    # The hue in sixths of a turn: its distance from red, signed by whether green exceeds blue.
    distance = (highest - red).add_(green).add_(blue)
    distance.sub_(highest - chroma, alpha=2).div_(chroma + 1e-12)
    hue = distance.copysign_(green - blue).add_(turns * 6)
    # Each channel falls from `highest` as the hue leaves its own, at 0, 2 and -2 sixths.
    for channel, own in ((red, 0), (green, 2), (blue, -2)):
        apart = (hue - own).abs_().sub_(3).abs_()
        fall = apart.sub_(3).abs_().sub_(1).clamp_(0, 1)
        torch.addcmul(highest, chroma, fall, value=-1, out=channel)
    return views
