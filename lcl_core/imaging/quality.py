"""Refuses what is plainly not a fundus photograph. It does not judge focus or gradability."""

import numpy as np
from numpy.typing import NDArray

from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.field_of_view import FieldOfView

SMALLEST_FIELD = 32


def vet(field: FieldOfView) -> str | None:
    """Raises `BadPhoto`, or returns a doubt about the crop, or None. docs/data.md has margins."""
    left, top, right, bottom = (round(edge) for edge in field.thumbnail_box)
    if min(field.mask.shape) < SMALLEST_FIELD:
        raise BadPhoto("too_small", f"fewer than {SMALLEST_FIELD} pixels a side")
    if np.ptp(field.thumbnail, axis=(1, 2)).max() <= 8:
        raise BadPhoto("blank", "one flat colour")
    if min(right - left, bottom - top) < SMALLEST_FIELD * 0.75:
        status = "blank" if field.on_black else "not_fundus"
        raise BadPhoto(status, "only specks or strips stand out")

    pixels = field.thumbnail[:, top:bottom, left:right].astype(np.float32)
    mask = field.mask[top:bottom, left:right]
    radius = np.hypot(*np.meshgrid(*(np.linspace(-1, 1, n) for n in mask.shape[::-1]), sparse=True))
    centre = radius < 0.8
    red, green, blue = (plane[centre] for plane in pixels)
    if np.percentile(np.maximum(red, green), 90) < 12 and blue.mean() < 12:
        raise BadPhoto("blank", "nearly black")

    is_round = mask[radius < 0.95].mean() > 0.9 and mask[radius > 1.33].mean() < 0.5
    warm = ((red >= 1.05 * green) & (red > 1.15 * blue) & (green >= 0.7 * blue)).mean()
    cold = (np.maximum(green, blue) > 1.6 * red + 10).mean()
    roughness = _roughness(pixels.mean(axis=0), centre)
    if is_round and (roughness > 0.12 or cold > 0.8):
        raise BadPhoto("not_fundus", "neither the colour nor the texture of a retina")
    if not is_round and (roughness > 0.06 or warm < 0.9):
        raise BadPhoto("not_fundus", "no round field of view, and not the look of a retina")

    if not is_round:
        return "no round field of view was found"
    if not 0.7 <= (right - left) / (bottom - top) <= 1.45:
        return "the field of view is much longer one way than the other"
    return None


def _roughness(grey: NDArray[np.float32], region: NDArray[np.bool_]) -> float:
    """The mean step between neighbouring pixels, relative to the brightness."""
    across = np.abs(np.diff(grey, axis=1))[region[:, 1:]].mean()
    down = np.abs(np.diff(grey, axis=0))[region[1:]].mean()
    return float((across + down) / 2 / (grey[region].mean() + 10))
