"""`contrast` in torch, so that an exported grader takes plain photographs."""

import numpy as np
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter1d
from torch import Tensor, nn
from torch.nn import functional

_CELLS = 64


class Contrast(nn.Module):
    """From and to (n, 3, size, size) between 0 and 1. A test holds it to the NumPy form."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.shrink = _resizing(size, _CELLS, Image.Resampling.BOX)
        self.enlarge = _resizing(_CELLS, size, Image.Resampling.BILINEAR)
        self.blur = torch.tensor(gaussian_filter1d(np.eye(_CELLS, dtype=np.float32), 1.5, axis=0))

    def forward(self, images: Tensor) -> Tensor:
        pixels = _bytes(images * 255)
        cells = _resized(pixels, self.shrink)
        brightness = cells.amax(1, keepdim=True)
        lit = (brightness > 0.25 * _percentile(brightness, 70)).float()
        inside = -functional.max_pool2d(-lit, 3, 1, 1)
        sums, weights = (self.blur @ each @ self.blur.T for each in (cells * inside, inside))
        surround = _resized(_bytes(sums / (weights + 1e-6)), self.enlarge)
        shown = (4 * pixels[:, :1] > surround[:, :1]) & (_resized(lit * 255, self.enlarge) > 0)
        gain = 255 / (surround[:, 1:2] + 25) * shown
        flat = _bytes((pixels - surround).clamp(-128, 127) * gain + 128) - 128
        retina = pixels[..., ::4, ::4].amax(1, keepdim=True) > 0
        level = _percentile(torch.where(retina, flat[:, 1:2, ::4, ::4].abs(), -1), 95)
        return _bytes(flat * (20 / level.clamp(min=1)).sqrt().clamp(0.7, 1.6) + 128) / 255


def _resizing(old: int, new: int, how: Image.Resampling) -> Tensor:
    """(new, old): Pillow's weights."""
    identity = Image.fromarray(np.eye(old, dtype=np.float32))
    return torch.tensor(np.asarray(identity.resize((old, new), how)))


def _resized(planes: Tensor, weights: Tensor) -> Tensor:
    return _bytes(weights @ _bytes(planes @ weights.T))


def _bytes(values: Tensor) -> Tensor:
    return (values + 0.5001).floor().clamp(0, 255)


def _percentile(planes: Tensor, share: float) -> Tensor:
    """(n, 1, 1, 1), of each image's values that are not negative."""
    ordered = planes.flatten(1).sort(descending=True).values
    last = ((ordered >= 0).sum(1, keepdim=True) - 1).clamp(min=0)
    place = last * (1 - share / 100)
    high, low = (ordered.gather(1, each.long()) for each in (place.floor(), place.ceil()))
    return (high + (low - high) * (place - place.floor()))[..., None, None]
