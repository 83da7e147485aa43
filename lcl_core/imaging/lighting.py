"""Evens out a photograph's lighting and colour, so that lesions look alike on any camera."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from lcl_core.imaging.blur import Plane, blur
from lcl_core.imaging.ranks import percentile

_CELLS = 64
#: So many rows at a time stay in the processor's cache.
_ROWS = 64


def flatten(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Each pixel's contrast to its surroundings, around mid-grey. Outside the retina is grey."""
    height, width, _ = pixels.shape
    small = Image.fromarray(pixels).resize((_CELLS, _CELLS), Image.Resampling.BOX)
    cells = np.asarray(small).transpose(2, 0, 1).astype(np.float32, order="C")
    brightness = cells.max(axis=0)
    lit = brightness > 0.25 * percentile(brightness, 70)
    inside = sliding_window_view(np.pad(lit, 1, "edge"), lit.shape).min(axis=(0, 1))
    surroundings = [*blur(cells, 1.5, inside, "mirrored"), lit * np.float32(255)]
    # Pillow widens the cells. Their rows are spread out below, which is quicker.
    lines = min(height, _CELLS)
    coarse = np.stack([_resized(each, width, lines) for each in surroundings])
    places = ((np.arange(height) + 0.5) * lines / height - 0.5).clip(0, lines - 1)
    above = places.astype(int)
    shares = (places - above).astype(np.float32)[:, None]
    slopes = np.diff(coarse, axis=1, append=coarse[:, -1:])
    # Rounds halves up, as an image's bytes are.
    coarse += np.float32(0.5001)
    flat = np.empty((height, width, 3), np.uint8)
    for start in range(0, height, _ROWS):
        rows = slice(start, start + _ROWS)
        surround = slopes.take(above[rows], axis=1)
        surround *= shares[rows]
        surround += coarse.take(above[rows], axis=1)
        planes = _contrast(pixels[rows], np.floor(surround, out=surround))
        for channel, plane in enumerate(planes):
            flat[rows, :, channel] = plane
    return flat


def _resized(cells: Plane, width: int, height: int) -> Plane:
    image = Image.fromarray(cells.round().clip(0, 255).astype(np.uint8))
    return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR), np.float32)


def _contrast(pixels: NDArray[np.uint8], surround: Plane) -> NDArray[np.uint8]:
    """`surround` has the three colours, and then how lit the place is."""
    planes = pixels.transpose(2, 0, 1).astype(np.float32, order="C")
    red, green, _, lit = surround
    # Against the green channel's level, where lesions show best; blue is often nearly black.
    gain = 255 / (green + 25)
    gain *= (4 * planes[0] > red) & (lit > 0)
    planes -= surround[:3]
    planes.clip(-128, 127, out=planes)
    planes *= gain
    planes += 128.5
    return planes.clip(0, 255, out=planes).astype(np.uint8)
