"""Evens out a photograph's lighting and colour, so that lesions look alike on any camera."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops

_CELLS = 64


def flatten(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Each pixel's contrast to its surroundings, around mid-grey. Outside the retina is grey."""
    from scipy.ndimage import gaussian_filter, minimum_filter

    image = Image.fromarray(pixels)
    small = np.asarray(image.resize((_CELLS, _CELLS), Image.Resampling.BOX), np.float32)
    brightness = small.max(axis=2, keepdims=True)
    lit = brightness > 0.25 * np.percentile(brightness, 70)
    inside = minimum_filter(lit, (3, 3, 1), mode="nearest").astype(np.float32)
    blur = (1.5, 1.5, 0)
    surround = gaussian_filter(small * inside, blur) / (gaussian_filter(inside, blur) + 1e-6)

    def enlarged(cells: NDArray[np.floating]) -> Image.Image:
        coarse = Image.fromarray(cells.round().clip(0, 255).astype(np.uint8))
        return coarse.resize(image.size, Image.Resampling.BILINEAR)

    background = enlarged(surround)
    # Against the green channel's level, where lesions show best; blue is often nearly black.
    gain = 255 / (np.asarray(background.getchannel("G"), np.float32) + 25)
    red = np.asarray(image.getchannel("R"))
    gain *= red > np.asarray(background.getchannel("R")) // 4
    gain *= np.asarray(enlarged(lit[..., 0] * np.float32(255))) > 0
    difference = ImageChops.subtract(image, background, offset=128)
    bands = [
        Image.fromarray((np.asarray(band) - np.float32(128)) * gain + 128.5).convert("L")
        for band in difference.split()
    ]
    return np.asarray(Image.merge("RGB", bands))
