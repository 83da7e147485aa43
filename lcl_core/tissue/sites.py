"""Where on one photograph each kind of tissue can be seen."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from lcl_core.data.records import Mark
from lcl_core.imaging.picture import Picture
from lcl_core.tissue.config import BACKGROUND, VESSEL, Drawing

#: (n, 2): the x and y of patches' centres.
Points = NDArray[np.intp]


def inside_retina(pixels: NDArray[np.uint8], side: int) -> NDArray[np.bool_]:
    """The centres of the patches that hold nothing of the black surround."""
    brightness = np.maximum(pixels[..., 0], pixels[..., 1])
    lit = brightness > 0.2 * np.percentile(brightness[::8, ::8], 70)
    return np.asarray(ndimage.minimum_filter(lit, side + 2, mode="constant"))


def cut(pixels: NDArray[np.uint8], points: Points, side: int) -> NDArray[np.uint8]:
    windows = np.lib.stride_tricks.sliding_window_view(pixels, (side, side, 3))[:, :, 0]
    return np.asarray(windows[points[:, 1] - side // 2, points[:, 0] - side // 2])


def vesselness(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """How much each pixel looks like a dark line: the Hessian's curvature across less along."""
    green = np.log(pixels[..., 1].astype(np.float32) + 10)
    responses = []
    for sigma in np.array([1.5, 3.0]) * len(pixels) / 720:
        smooth = ndimage.gaussian_filter(green, max(sigma, 0.7), truncate=3)
        down, across = np.gradient(smooth)
        (yy, xy), xx = np.gradient(down), np.gradient(across, axis=1)
        mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
        responses.append(sigma**2 * (mean + spread - np.abs(mean - spread)))
    return np.asarray(np.maximum.reduce(responses), np.float32)


def lesion_sites(
    picture: Picture,
    marks: Sequence[Mark],
    class_of: Callable[[str], str | None],
    drawing: Drawing,
    rng: np.random.Generator,
) -> dict[str, Points]:
    """Centres for each class, in random order. `marks` are in the picture's pixels."""
    inside, sites = inside_retina(picture.pixels, drawing.patch_size), defaultdict(list)
    for mark in marks:
        if mark.certain and (name := class_of(mark.lesion)):
            sites[name].append(_lesion_points(mark, drawing, rng))
    found = {}
    for name, parts in sites.items():
        points = np.concatenate(parts).astype(np.intp).clip(0, len(inside) - 1)
        found[name] = _some(
            np.unique(points[inside[points[:, 1], points[:, 0]]], axis=0), drawing, rng
        )
    return found


def healthy_sites(
    picture: Picture,
    marks: Sequence[Mark],
    vessels: NDArray[np.bool_] | None,
    drawing: Drawing,
    rng: np.random.Generator,
) -> dict[str, Points]:
    """Vessel and background patches that touch no mark, by a vessel mask or else by a filter."""
    side = drawing.patch_size
    inside = inside_retina(picture.pixels, side)
    marked = np.zeros_like(inside)
    for mark in marks:
        left, top, right, bottom = np.clip(mark.box, 0, None).astype(int)
        marked[top : bottom + 1, left : right + 1] = True
    clear = inside & ~ndimage.maximum_filter(marked, side)
    if not clear.any():
        return {}
    on_vessel = near_vessel = vessels
    if vessels is None:
        strength = vesselness(picture.pixels)
        on_vessel, near_vessel = (strength > q for q in np.percentile(strength[inside], [95, 90]))
    places = {VESSEL: on_vessel, BACKGROUND: ~ndimage.maximum_filter(near_vessel, side)}
    return {n: _some(np.argwhere(clear & p)[:, ::-1], drawing, rng) for n, p in places.items()}


def _some(points: Points, drawing: Drawing, rng: np.random.Generator) -> Points:
    return points[rng.choice(len(points), min(len(points), drawing.per_class), replace=False)]


def _lesion_points(mark: Mark, drawing: Drawing, rng: np.random.Generator) -> NDArray[np.float64]:
    """The points that experts gave; else the deepest point; or many, in a region of tissue."""
    start, end = np.reshape(mark.box, (2, 2))
    if mark.points is not None:
        return np.reshape(mark.points, (-1, 2))
    shape = np.ones((1, 1), bool) if mark.shape is None else mark.shape
    if np.prod(end - start) * shape.mean() < drawing.least_area:
        return np.zeros((0, 2))
    if mark.diffuse:
        places = rng.choice(np.argwhere(shape), drawing.per_class)
    else:
        depth = ndimage.distance_transform_edt(np.pad(shape, 1))[1:-1, 1:-1]
        places = np.array([np.unravel_index(depth.argmax(), shape.shape)])
    return np.asarray(start + ((places + 0.5) / shape.shape)[:, ::-1] * (end - start))
