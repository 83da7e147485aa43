"""Between a detector's two kinds of result: maps of probabilities, and scored boxes."""

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.records import Boxes
from lcl_core.imaging.connected import components

#: (classes, cells, cells): each class's probability, on a grid over a prepared square.
Maps = NDArray[np.float32]

#: The probability from which a place counts as lesion: in masks, counts and outlines.
LESION = 0.5
#: Fainter regions get a box too, with their low score, for those who choose their own threshold.
_FAINTEST = 0.1


def regions(maps: Maps, size: int, faint: bool = True) -> Boxes:
    """A box for each connected region, scored by its peak, in a square of `size` pixels."""
    found: list[tuple[int, list[int], float]] = []
    for label, plane in enumerate(maps):
        for least in (LESION, _FAINTEST) if faint else (LESION,):
            for (left, top, right, bottom), shape in components(plane >= least):
                peak = float(plane[top:bottom, left:right][shape].max())
                if least == LESION or peak < LESION:
                    found.append((label, [left, top, right, bottom], peak))
    boxes = Boxes.certain((label, box) for label, box, _ in found)
    scores = np.array([peak for *_, peak in found], np.float32)
    return Boxes(boxes.xyxy * np.float32(size / maps.shape[2]), boxes.labels, scores)


def painted(boxes: Boxes, classes: int, size: int) -> Maps:
    """Maps with a cell for every two pixels, where each box has its score."""
    maps = np.zeros((classes, size // 2, size // 2), np.float32)
    cells = boxes.xyxy.clip(0, size) * (size // 2) / size
    starts, ends = np.floor(cells[:, :2]).astype(int), np.ceil(cells[:, 2:]).astype(int)
    for label, score, (left, top), (right, bottom) in zip(
        boxes.labels, boxes.scores, starts, ends, strict=True
    ):
        region = maps[label, top:bottom, left:right]
        np.maximum(region, score, out=region)
    return maps
