"""Tells one field of view from several in a frame: apart, touching, overlapping or abutting."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lcl_core.imaging.field_of_view import BRIGHTEST_BLACK, fill_rows, radii
from lcl_core.imaging.ranks import percentile

#: A second field counts from this share of the first one's width. A camera's notch is smaller.
_LEAST_WIDTH = 0.12
#: Two fields join at a waist that is at most this share of the narrower one's width.
_WAIST = 0.9
#: The share of its outline at which a field ends abruptly. A shadow fades.
_LEAST_SHARP = 0.7

Mask = NDArray[np.bool_]


def is_montage(thumbnail: NDArray[np.uint8]) -> bool:
    """`thumbnail` is (3, h, w), of the whole frame."""
    if min(thumbnail.shape[1:]) < 32:
        return False
    step = max(1, round(np.sqrt(thumbnail[0].size) / 110))
    small = thumbnail[:, ::step, ::step].copy()
    light = _light(small)
    bright = percentile(light[light > 3], 75) if (light > 3).any() else 0
    # The higher level parts fields that a halo, or a black that is not quite black, joins.
    for level in (max(4, 0.04 * bright), min(BRIGHTEST_BLACK, 0.25 * bright)):
        lit = light > level
        if not lit.any() or _is_one_disc(lit):
            return False
        if _has_two_fields(np.pad(small, ((0, 0), (1, 1), (1, 1))), np.pad(lit, 1)):
            return True
    planes = thumbnail.astype(np.int16)
    lit = _light(thumbnail) > 0.1 * bright
    return _has_seam(planes, lit) or _has_seam(planes.transpose(0, 2, 1), lit.T)


def _light(planes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The brightest channel, and 0 on white or grey paper: each field may bring its own black."""
    light = planes.max(axis=0)
    neutral = light - planes.min(axis=0) <= 8
    paper = neutral & (light >= 245)
    rim = np.ones(light.shape, bool)
    rim[1:-1, 1:-1] = False
    counts = np.bincount(light[rim & neutral], minlength=256)
    counts[:4] = 0
    if counts.max() > 0.05 * rim.sum():
        paper |= neutral & (np.abs(light - counts.argmax()) <= 4)
    return light * ~paper


def _is_one_disc(lit: Mask) -> bool:
    """The quick answer for nearly every photograph: a whole circle, or one with its caps cut."""
    rows, columns = (np.flatnonzero(n > 0.12 * n.max()) for n in (lit.sum(axis=1), lit.sum(axis=0)))
    box = lit[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    radius = radii(box.shape)
    return bool(
        0.7 < box.shape[1] / box.shape[0] < 1.45
        and min(box.shape) > 8
        and box.sum() > 0.99 * lit.sum()
        and box[radius < 0.95].mean() > 0.998
        and not box[radius > 1.33].any()
    )


def _has_two_fields(planes: NDArray[np.uint8], lit: Mask) -> bool:
    from scipy import ndimage

    # Opened first, or lettering and frames would count, and enclose what lies between them.
    solid = ndimage.binary_fill_holes(ndimage.binary_opening(lit, np.ones((3, 3))))
    depth = ndimage.distance_transform_edt(solid)
    grey = planes.mean(axis=0, dtype=np.float32)
    near, far = (ndimage.morphological_gradient(grey, side) for side in (3, 9))
    edge = solid & (depth < 1.1)
    sharp = near > np.minimum(0.5 * far, 15)

    def ends_sharply(region: Mask, share: float) -> bool:
        return bool((edge & region).any() and sharp[edge & region].mean() >= share)

    for lobes in _lobes(depth):
        fields = [each for each in lobes if _is_a_field(planes, each, lobes[0].sum())]
        if sum(ends_sharply(each, _LEAST_SHARP) for each in fields) >= 2:
            return True
    # Fields that overlap far have no waist. But an aperture is convex, and they leave notches.
    parts, _ = ndimage.label(solid)
    body = parts == parts.flat[depth.argmax()]
    gaps, _ = ndimage.label((fill_rows(body) | fill_rows(body.T).T) & ~body)
    if not gaps.any() or not ends_sharply(body, 0.9):
        return False
    notches = np.unique(gaps[ndimage.distance_transform_edt(~body) > max(2, 0.05 * depth.max())])
    rims = (ndimage.binary_dilation(gaps == notch) for notch in notches[notches > 0][:8])
    return sum(ends_sharply(rim, 0.9) for rim in rims) >= 2


def _lobes(depth: NDArray[np.float64]) -> Iterator[list[Mask]]:
    """Wears the lit area away from its edge. Each time that it falls apart, its widest parts."""
    from scipy import ndimage

    least = max(4.0, _LEAST_WIDTH * depth.max())
    for worn in np.linspace(0, _WAIST * depth.max(), 16):
        cores, count = ndimage.label(depth > worn, np.ones((3, 3)))
        if count < 2:
            continue
        depths = np.zeros(count + 1)
        np.maximum.at(depths, cores, depth * (cores > 0))
        deep = np.flatnonzero(depths >= max(least, worn / _WAIST, worn + 1.5))
        if len(deep) >= 2:
            widest = deep[np.argsort(-depths[deep])][:4]
            grown = (ndimage.distance_transform_edt(cores != core) <= worn + 1 for core in widest)
            yield [each & (depth > 0) for each in grown]


def _is_a_field(planes: NDArray[np.uint8], region: Mask, largest_area: int) -> bool:
    """Compact, and shaded inside: not what a shadow leaves, a logo or a label."""
    from scipy import ndimage

    points = np.argwhere(region)
    narrow, wide = np.linalg.eigvalsh(np.cov(points.T))
    # An ellipse has an area of 4 pi times its two deviations, and a rectangle 95% of that.
    if wide > 4.5**2 * narrow or len(points) < 0.88 * 4 * np.pi * np.sqrt(narrow * wide):
        return False
    inner = ndimage.binary_erosion(region, iterations=2)
    red, green, blue = planes[:, inner].astype(np.int16)
    if len(points) < 0.1 * largest_area and np.median(red - blue) < 8:
        return False
    steps = np.abs(np.diff(planes[1].astype(np.int16)))[inner[:, 1:] & inner[:, :-1]]
    return bool(steps.any() and steps.mean() < 0.2 * (green.mean() + 10))


def _has_seam(planes: NDArray[np.int16], lit: Mask) -> bool:
    """Whether a straight upright line, with retina on both sides, parts two pictures."""
    columns = np.flatnonzero(lit.sum(axis=0) > 0.12 * lit.sum(axis=0).max())
    margin = max(7, len(columns) // 6)
    if len(columns) <= 2 * margin:
        return False
    places = np.arange(columns[0] + margin, columns[-1] - margin)

    def step(start: int) -> NDArray[np.int16]:
        return np.abs(planes[..., places + start + 2] - planes[..., places + start]).max(axis=0)

    both = (lit[:, places - 4] | lit[:, places - 6]) & (lit[:, places + 4] | lit[:, places + 6])
    beside = step(-4), step(2)
    # A thin gutter has a second edge on one side.
    abrupt = both & (
        step(-1) > np.minimum(2 + 2 * np.maximum(*beside), 12 + 3 * np.minimum(*beside))
    )
    long_enough = both.sum(axis=0) > 0.3 * lit.sum(axis=0).max()
    return bool((long_enough & (abrupt.sum(axis=0) > 0.45 * both.sum(axis=0))).any())
