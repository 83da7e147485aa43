"""Refuses a file with several retinas, since a grade from one of them would clear the others."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lcl_core.imaging.decode import BadPhoto, Decoded, several_retinas
from lcl_core.imaging.field_of_view import FieldOfView, find_field_of_view
from lcl_core.imaging.montage import is_montage
from lcl_core.imaging.quality import is_flat, vet

#: How well a thumbnail's detail follows its photograph's, and that of a page of the same size.
_LEAST_LIKENESS, _LEAST_LIKENESS_OF_EQUALS = 0.6, 0.99


def require_one_retina(decoded: Decoded, field: FieldOfView) -> None:
    if any(_is_another_retina(page, decoded, field) for page in decoded.others):
        raise several_retinas("its pages or frames show different pictures")
    if is_montage(field.thumbnail):
        red, green, _ = field.thumbnail.astype(np.int16)
        if ((red > green + 4) & (8 * green > red)).mean() < 0.05:
            vet(field)  # With no retina's colour, it is more often a mask or an OCT scan.
        raise several_retinas("it shows more than one field of view")


def _is_another_retina(page: Decoded, largest: Decoded, field: FieldOfView) -> bool:
    own = find_field_of_view(page.image)
    if is_flat(own):
        return False
    try:
        vet(own)
    except BadPhoto as bad:
        # A label or an icon is no retina, but one that is too dark may be.
        if bad.status != "blank" and not is_montage(own.thumbnail):
            return False
    smaller = page.width * page.height < 0.9 * largest.width * largest.height
    return _likeness(field, own) < (_LEAST_LIKENESS if smaller else _LEAST_LIKENESS_OF_EQUALS)


def _likeness(field: FieldOfView, lesser: FieldOfView) -> float:
    """The correlation of their detail. A thumbnail is often too small for a fingerprint."""
    left, top, right, bottom = lesser.thumbnail_box
    side = int(np.clip(min(right - left, bottom - top) / 2, 16, 48))
    first, second = (_detail(each, side) for each in (field, lesser))
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))


def _detail(field: FieldOfView, side: int) -> NDArray[np.float32]:
    green = Image.fromarray(field.thumbnail[1].astype(np.float32))
    square = np.asarray(green.resize((side, side), Image.Resampling.BILINEAR, field.thumbnail_box))
    around = (square[:-2, 1:-1] + square[2:, 1:-1] + square[1:-1, :-2] + square[1:-1, 2:]) / 4
    across = np.linspace(-1, 1, side)[1:-1]
    detail = (square[1:-1, 1:-1] - around)[np.hypot(across, across[:, None]) < 0.7]
    # Clipped, or the optic disc, which all eyes have, would decide.
    limit = 2 * np.median(np.abs(detail)) + 0.1
    return detail.clip(-limit, limit)
