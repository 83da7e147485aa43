"""Outlines lesions on a picture."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from lcl_core.data.findings import Masks
from lcl_core.data.records import Boxes
from lcl_core.imaging.picture import Picture
from lcl_core.report.palette import annotate, class_colour

#: Outlines keep about this share of the picture's side clear of a lesion, to leave it in view.
_MARGIN = 0.004

#: A class, and the (n, 2) corners of a closed line in a picture's pixels.
_Loop = tuple[int, NDArray[np.float32]]


@dataclass(frozen=True)
class Outline:
    """All lesions of one class, as an SVG path on a square of side 1000."""

    label: int
    path: str


def outlines(lesions: Boxes | Masks, picture: Picture) -> list[Outline]:
    """Boxes are in original pixels."""
    paths: dict[int, list[str]] = {}
    for label, corners in _loops(lesions, picture):
        points = (corners * 1000 / len(picture.pixels)).round().astype(int)
        paths.setdefault(label, []).append(f"M{' '.join(map(str, points.ravel()))}Z")
    return [Outline(label, "".join(paths[label])) for label in sorted(paths)]


def on_square(point: tuple[float, float], picture: Picture) -> list[int]:
    """From original pixels to the square of an `Outline`."""
    prepared = picture.facts.crop.to_prepared(np.array([*point, *point], np.float32))[0, :2]
    return [round(each * 1000 / len(picture.pixels)) for each in prepared.tolist()]


def overlay(lesions: Boxes | Masks, picture: Picture, classes: Sequence[str]) -> Image.Image:
    image = Image.fromarray(picture.pixels)
    draw = ImageDraw.Draw(image)
    for label, corners in _loops(lesions, picture):
        draw.line([*corners.ravel(), *corners[0]], fill=class_colour(label))
    annotate(image, {name: class_colour(label) for label, name in enumerate(classes)})
    return image


def _loops(lesions: Boxes | Masks, picture: Picture) -> Iterable[_Loop]:
    if isinstance(lesions, Masks):
        return _contours(lesions, picture)
    margins = np.array([-1, -1, 1, 1], np.float32) * _MARGIN * len(picture.pixels)
    grown = picture.facts.crop.to_prepared(lesions.xyxy) + margins
    return zip(lesions.labels.tolist(), grown[:, [[0, 1], [2, 1], [2, 3], [0, 3]]], strict=True)


def _contours(masks: Masks, picture: Picture) -> Iterator[_Loop]:
    from contourpy import contour_generator
    from scipy.ndimage import gaussian_filter

    cells = masks.shape[2]
    sigma = max(1, _MARGIN * cells * 0.8)
    border = round(4 * sigma)
    for label, plane in enumerate(masks.unpack()):
        if plane.any():
            blurred = gaussian_filter(np.pad(plane, border).astype(np.float32), sigma, truncate=3)
            # A lone cell falls to this level at a little under two sigmas.
            for line in contour_generator(z=blurred).lines(0.03 / sigma**2):
                points = (np.asarray(line, np.float32)[::2] - border + 0.5) * masks.size / cells
                in_original = masks.crop.to_original(np.tile(points, 2))
                yield label, picture.facts.crop.to_prepared(in_original)[:, :2]
