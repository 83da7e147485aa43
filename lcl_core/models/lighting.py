"""Flattened lighting as an encoder's first step.

Unlike `imaging.lighting.flatten`, it looks only at nearby pixels. So it does the same to a patch as
to a whole photograph, comes after the augmentations, and is part of an exported graph.
"""

import torch
from torch import Tensor
from torch.nn import functional

#: The surround is found on cells of this many pixels, by two box filters of this many cells.
_CELL, _BOX = 4, 7
_DARKEST_RETINA = 0.05
#: Gives a retina's details about the spread of an everyday picture.
_GAIN = 2.4


def flattened(images: Tensor) -> Tensor:
    """Each pixel's contrast to its surroundings, around 0.5. Outside the retina is 0.5."""
    small = functional.avg_pool2d(images, _CELL)
    level = small.amax(dim=1, keepdim=True)
    # Some cameras leave a grey ring around the retina.
    least = (functional.max_pool2d(level, 5, 1, 2) / 2).clamp(min=_DARKEST_RETINA)
    dark = (level < least).to(images.dtype)
    inside = 1 - functional.max_pool2d(dark, 3, 1, 1)
    sums = torch.cat([small * inside, inside], dim=1)
    for box in [(1, _BOX), (_BOX, 1)] * 2:
        sums = functional.avg_pool2d(sums, box, 1, (box[0] // 2, box[1] // 2))
    surround = sums[:, :3] / (sums[:, 3:] + 1e-4)
    # Against the green channel's level, where lesions show best; blue is often nearly black.
    gain = _GAIN * inside / (surround[:, 1:2] + 0.1)
    both = functional.interpolate(torch.cat([surround, gain], 1), images.shape[2:], mode="bilinear")
    return ((images - both[:, :3]) * both[:, 3:]).clamp(-1.2, 1.2) + 0.5
