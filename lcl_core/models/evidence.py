"""Where in a photograph a grader finds its reasons."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from torch import Tensor
from torch.nn import functional

from lcl_core.models.frozen import FrozenEmbedder

CELLS = 64


def evidence(
    embedder: FrozenEmbedder,
    head: Callable[[Tensor], Tensor],
    lesion_columns: int,
    pixels: NDArray[np.uint8],
) -> NDArray[np.float32]:
    """(CELLS, CELLS): each cell's part in the score's rise over a retina without details.

    This is the integrated gradient (Sundararajan et al. 2017), by the midpoint rule.
    """
    from scipy.ndimage import gaussian_filter

    runtime = embedder.runtime
    original, smooth = runtime.images(np.stack([pixels, _without_details(pixels)])).split(1)
    halfway = ((original + smooth) / 2).requires_grad_()
    with runtime.autocast():
        features = embedder.network(halfway)
    features = functional.pad(features.cpu(), (0, lesion_columns))
    (gradient,) = torch.autograd.grad(head(features).sum(), halfway)
    parts = (gradient * (original - smooth)).sum(dim=1).cpu()
    cells = functional.adaptive_avg_pool2d(parts, CELLS)[0] * (len(pixels) / CELLS) ** 2
    return np.asarray(gaussian_filter(cells.numpy(), 1, mode="constant"))


def _without_details(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A median removes spots and vessels. The rim is kept, so that it earns no credit."""
    image = Image.fromarray(pixels)
    small = image.resize((CELLS, CELLS), Image.Resampling.BOX)
    smooth = small.filter(ImageFilter.MedianFilter(7)).resize(image.size, Image.Resampling.BICUBIC)
    lit = Image.fromarray((np.asarray(small).max(axis=2) > 20).astype(np.uint8) * 255)
    inside = lit.filter(ImageFilter.MinFilter(5)).resize(image.size, Image.Resampling.BILINEAR)
    return np.asarray(Image.composite(smooth, image, inside))
