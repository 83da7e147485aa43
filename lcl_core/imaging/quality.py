"""Refuses what is plainly not a fundus photograph. gradability.py judges the rest."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.field_of_view import FieldOfView, radii
from lcl_core.imaging.ranks import percentile

SMALLEST_FIELD = 32


def vet(field: FieldOfView) -> str | None:
    """Raises `BadPhoto`, or returns any doubt about the crop. docs/photographs.md has margins."""
    left, top, right, bottom = (round(edge) for edge in field.thumbnail_box)
    if min(field.mask.shape) < SMALLEST_FIELD:
        raise BadPhoto("too_small", f"fewer than {SMALLEST_FIELD} pixels a side")
    if is_flat(field):
        raise BadPhoto("blank", "one flat colour")
    if min(right - left, bottom - top) < SMALLEST_FIELD * 0.75:
        status = "blank" if field.on_black else "not_fundus"
        raise BadPhoto(status, "only specks or strips stand out")

    pixels = field.thumbnail[:, top:bottom, left:right].astype(np.float32)
    mask = field.mask[top:bottom, left:right]
    radius = radii(mask.shape)
    centre = radius < 0.8
    red, green, blue = (plane[centre] for plane in pixels)
    if percentile(np.maximum(red, green), 90) < 12 and blue.mean() < 12:
        raise BadPhoto("blank", "nearly black")

    is_round = mask[radius < 0.95].mean() > 0.9 and mask[radius > 1.33].mean() < 0.5
    warm = ((red >= 1.05 * green) & (red > 1.15 * blue) & (green >= 0.7 * blue)).mean()
    cold = (np.maximum(green, blue) > 1.6 * red + 10).mean()
    grey = pixels.mean(axis=0)
    roughness = _roughness(grey, centre)
    if is_round and (roughness > 0.12 or cold > 0.8):
        raise BadPhoto("not_fundus", "neither the colour nor the texture of a retina")
    if not is_round and (roughness > 0.06 or warm < 0.9):
        raise BadPhoto("not_fundus", "no round field of view, and not the look of a retina")

    if _unshaded_share(np.stack([red[::7], green[::7], blue[::7]])) > 0.6:
        if pixels.max() < 48:
            raise BadPhoto("blank", "nearly black")
        raise BadPhoto("not_fundus", "flat colour with no shading, like a mask")
    # Without colour to go by, a bright band between dark ones is enough.
    is_grey = np.abs(red - blue).mean() < 2
    dark, bright = np.percentile(green, [15, 95]) if is_grey else (1, 1)
    if _layering(grey, centre) > (0.035 if is_grey else 0.045) or dark < 0.2 * bright:
        raise BadPhoto("not_fundus", "bright and dark layers, like an OCT scan")

    if not is_round:
        return "no round field of view was found"
    if not 0.7 <= (right - left) / (bottom - top) <= 1.45:
        return "the field of view is much longer one way than the other"
    return None


def is_flat(field: FieldOfView) -> bool:
    return bool(np.ptp(field.thumbnail, axis=(1, 2)).max() <= 8)


def _roughness(grey: NDArray[np.float32], region: NDArray[np.bool_]) -> float:
    """The mean step between neighbouring pixels, relative to the brightness."""
    across = np.abs(np.diff(grey, axis=1))[region[:, 1:]].mean()
    down = np.abs(np.diff(grey, axis=0))[region[1:]].mean()
    return float((across + down) / 2 / (grey[region].mean() + 10))


def _unshaded_share(colours: NDArray[np.float32]) -> float:
    """The share of pixels, (3, n), that have the median colour to within JPEG's noise."""
    median = np.array([[percentile(each, 50)] for each in colours], np.float32)
    return float((np.abs(colours - median).max(axis=0) <= 2).mean())


def _layering(grey: NDArray[np.float32], region: NDArray[np.bool_]) -> float:
    """The contrast of stripes that share one direction. Vessels run every way, and cancel."""
    shape = (40, 40)
    small = np.asarray(Image.fromarray(grey).resize(shape, Image.Resampling.BOX))
    inside = np.asarray(Image.fromarray(region).resize(shape))[2:-2, 2:-2]
    detail = (
        small[1:-1, 1:-1]
        - (small[:-2, 1:-1] + small[2:, 1:-1] + small[1:-1, :-2] + small[1:-1, 2:]) / 4
    )
    slope = (detail[1:-1, 2:] - detail[1:-1, :-2] + 1j * (detail[2:, 1:-1] - detail[:-2, 1:-1]))[
        inside
    ]
    # Doubling the angle makes a stripe's two sides agree.
    shared = abs(np.mean(np.abs(slope) * np.exp(2j * np.angle(slope))))
    return float(shared / (small[2:-2, 2:-2][inside].mean() + 10))
