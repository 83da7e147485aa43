"""The area under the precision-recall curve of pixels, as IDRiD's challenge scores masks."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_LEVELS = 4096


class PixelCounts:
    """One class's pixels by their probability, over any number of photographs."""

    def __init__(self) -> None:
        self._all, self._lesion = np.zeros((2, _LEVELS + 1), np.int64)

    def add(self, probability: NDArray[np.float32], truth: NDArray[np.bool_]) -> None:
        levels = (probability * _LEVELS).astype(np.int16)
        # Nearly every pixel is at the lowest level, and need not be counted one by one.
        counts = np.bincount(levels[levels > 0], minlength=_LEVELS + 1)
        counts[0] = levels.size - counts.sum()
        self._all += counts
        self._lesion += np.bincount(levels[truth], minlength=_LEVELS + 1)

    def aupr(self) -> float | None:
        """The mean precision at the lesions' pixels. None if there are none."""
        if not self._lesion.any():
            return None
        precision = self._lesion[::-1].cumsum() / self._all[::-1].cumsum().clip(1)
        return float(precision @ self._lesion[::-1] / self._lesion.sum())


def drawn_mask(
    boxes: NDArray[np.float32], shapes: Sequence[NDArray[np.bool_]], height: int, width: int
) -> NDArray[np.bool_]:
    """Each shape, stretched over its box."""
    mask = np.zeros((height, width), bool)
    for (left, top, right, bottom), shape in zip(boxes.round().astype(int), shapes, strict=True):
        if (region := mask[top:bottom, left:right]).size:
            region |= np.asarray(Image.fromarray(shape).resize(region.shape[::-1]))
    return mask
