"""What a detector found in one photograph, and the measures of it that a grader learns from."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lcl_core.data.records import Boxes
from lcl_core.data.regions import LESION, Maps
from lcl_core.imaging.field_of_view import Box
from lcl_core.imaging.picture import Crop, Facts

#: A lesion is counted in every square that it reaches of a grid with this many a side, once for
#: each of these logits that it passes. Stored heads depend on both.
_GRID, LOGITS = 64, (0, 2, 4)
#: For each class: those counts, and then the area.
MEASURES_PER_CLASS = len(LOGITS) + 1
AREA_UNIT = 7e-5

#: An array or a tensor.
Values = TypeVar("Values")


@dataclass(frozen=True)
class Masks:
    """Each class's lesions on a grid over a prepared square, packed into a few hundred bytes."""

    packed: bytes
    shape: tuple[int, ...]
    crop: Crop
    size: int

    def unpack(self) -> NDArray[np.bool_]:
        bits = np.frombuffer(zlib.decompress(self.packed), np.uint8)
        return np.unpackbits(bits, count=np.prod(self.shape)).reshape(self.shape).astype(bool)


@dataclass(frozen=True)
class Lesions:
    """By class. An area is in percent of a disc as wide as the field of view."""

    counts: dict[str, int]
    areas: dict[str, float]
    masks: Masks = field(repr=False, compare=False)


@dataclass(frozen=True)
class Findings:
    #: In pixels of the upright original, best first.
    boxes: Boxes
    #: Over the detector's prepared square. One that gives only boxes has them painted here.
    maps: Maps
    #: Of that square, and its side.
    facts: Facts
    size: int

    def masks(self, least: float = LESION) -> Masks:
        packed = zlib.compress(np.packbits(self.maps >= least).tobytes())
        return Masks(packed, self.maps.shape, self.facts.crop, self.size)

    def lesions(self, classes: Sequence[str]) -> Lesions:
        counts = np.bincount(self.boxes.labels[self.boxes.scores >= LESION], minlength=len(classes))
        areas = np.array([np.count_nonzero(m >= LESION) / m.size for m in self.maps]) * 400 / np.pi
        return Lesions(
            dict(zip(classes, counts.tolist(), strict=True)),
            dict(zip(classes, areas.tolist(), strict=True)),
            self.masks(),
        )

    def in_original(self, label: int) -> NDArray[np.float32]:
        """(height, width): one class's probability at each pixel of the upright original."""
        return to_original(self.maps[label], self.facts, self.size)

    def mask(self, label: int, least: float) -> Image.Image:
        """Where `in_original` reaches `least`. Only the rows of cells that do are enlarged."""
        cells, facts = self.maps[label], self.facts
        mask = Image.new("1", (facts.width, facts.height))
        (left, top, right, bottom), (a, b, c, d) = _field_of_view(len(cells), facts, self.size)
        step = (d - b) / (bottom - top)
        rows = np.flatnonzero(cells.max(axis=1) >= least)
        # A pixel draws on the cells this far away, so rows that are nearer share a band.
        reach = max(1, step) + 1
        for band in filter(len, np.split(rows, np.flatnonzero(np.diff(rows) > 2 * reach) + 1)):
            ends = (np.array([band[0] - reach, band[-1] + 1 + reach]) - b) / step
            start, stop = ends.round().clip(0, bottom - top).astype(int).tolist()
            if start < stop:
                box = (a, b + start * step, c, min(d, b + stop * step))
                strip = _enlarged(cells, (right - left, stop - start), box)
                mask.paste(Image.fromarray(strip >= least), (left, top + start))
        return mask


def measures(maps: Maps) -> NDArray[np.float32]:
    """`MEASURES_PER_CLASS` amounts for each class. None falls when any probability rises."""
    peaks = grid_peaks(maps)
    counts = [passes(peaks, logit).sum(axis=(1, 2)) for logit in LOGITS]
    area = passes(maps, 0).mean(axis=(1, 2)) / AREA_UNIT
    return np.column_stack([*counts, area]).astype(np.float32).ravel()


def grid_starts(cells: int) -> NDArray[np.int_]:
    return np.arange(_GRID) * cells // _GRID


def grid_peaks(maps: Maps) -> Maps:
    """The highest probability in each square of the grid."""
    classes, cells, _ = maps.shape
    starts = grid_starts(cells)
    if cells % _GRID:
        rows = np.maximum.reduceat(maps, starts, axis=1)
    else:
        rows = maps.reshape(classes, _GRID, -1, cells).max(axis=2)  # The same, ten times as fast.
    return np.maximum.reduceat(rows, starts, axis=2)


def passes(probability: Values, logit: float) -> Values:
    """A soft step, sigmoid(2 (the probability's logit - `logit`)), so that no grade jumps."""
    chance: Any = probability
    square = chance**2
    return square / (square + math.exp(2 * logit) * (1 - chance) ** 2)


def to_original(cells: NDArray[np.float32], facts: Facts, size: int) -> NDArray[np.float32]:
    """From a grid over a prepared square of `size` pixels. It is 0 outside the field of view."""
    (left, top, right, bottom), box = _field_of_view(len(cells), facts, size)
    result = np.zeros((facts.height, facts.width), np.float32)
    result[top:bottom, left:right] = _enlarged(cells, (right - left, bottom - top), box)
    return result


def _field_of_view(cells: int, facts: Facts, size: int) -> tuple[list[int], Box]:
    """Its edges in pixels of the original, and in cells."""
    a, b, c, d = (edge * cells / size for edge in facts.crop.target)
    return [round(edge) for edge in facts.crop.source], (a, b, c, d)


def _enlarged(cells: NDArray[np.float32], size: tuple[int, int], box: Box) -> NDArray[np.float32]:
    return np.asarray(Image.fromarray(cells).resize(size, Image.Resampling.BILINEAR, box))
