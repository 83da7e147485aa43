"""Outlines and run lengths, as the pixels that a mark fills."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from lcl_core.toolkit.reading import MAX_PIXELS

_LONGEST_SIDE = 1024
#: Pillow fills every pixel that an outline touches, so small shapes are drawn larger and reduced.
_FINER = 4

Box = Sequence[float]


def bounds(polygons: Sequence[Sequence[float]]) -> Box:
    points = np.concatenate([np.reshape(polygon, (-1, 2)) for polygon in polygons])
    return [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()]


def filled(polygons: Sequence[Sequence[float]], box: Box) -> NDArray[np.bool_] | None:
    """The part of `box` inside any of the polygons, each `x, y, x, y, ...` in pixels."""
    sides = np.subtract(box[2:], box[:2])
    if (sides <= 0).any():
        return None
    width, height = np.rint(sides).clip(1, _LONGEST_SIDE).astype(int).tolist()
    image = Image.new("L", (width * _FINER, height * _FINER))
    for polygon in polygons:
        points = (np.reshape(polygon, (-1, 2)) - box[:2]) / sides * image.size - 0.5
        ImageDraw.Draw(image).polygon(points.round().clip(-1e5, 1e5).ravel().tolist(), fill=255)
    shape = np.asarray(image.reduce(_FINER)) > 127
    return shape if shape.any() else None


def from_runs(encoded: dict[str, Any]) -> tuple[Box, NDArray[np.bool_]] | None:
    """The box and the shape of COCO's run lengths, which go down the columns. Raises ValueError."""
    height, width = map(int, encoded["size"])
    counts = encoded["counts"]
    runs = np.array(_unpacked(counts) if isinstance(counts, str) else counts, np.int64)
    if not 0 < runs.sum() == height * width <= MAX_PIXELS or runs.min() < 0:
        raise ValueError("its run lengths do not fill its size")
    ends = runs.cumsum()
    spans = [np.arange(a, b) for a, b in zip(ends[::2], ends[1::2], strict=False) if a < b]
    if not spans:
        return None
    x, y = np.divmod(np.concatenate(spans), height)
    shape = np.zeros((np.ptp(y) + 1, np.ptp(x) + 1), bool)
    shape[y - y.min(), x - x.min()] = True
    return [int(x.min()), int(y.min()), int(x.max()) + 1, int(y.max()) + 1], shape


def _unpacked(text: str) -> list[int]:
    """Five bits a character, signed; from the fourth on, each adds to the run two before it."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        code = ord(character) - 48
        value, shift = value | (code & 31) << shift, shift + 5
        if shift > 40:
            raise ValueError("a run length is too long")
        if not code & 32:
            value -= (1 << shift) if code & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
