"""Training tiles: small enough for a CPU, at a resolution that shows the lesions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lcl_core.data.records import Boxes
from lcl_core.interfaces.detectors import Example

from ..sampling import Pixels, adjusted_images, lesion_classes, lesion_point, retina_point

#: A box cut by the tile's edge stays a lesion if this much of it shows.
_LEAST_SHOWN = 0.3


@dataclass(frozen=True)
class Tile:
    pixels: Pixels
    boxes: Boxes


class Tiler:
    def __init__(
        self,
        examples: Sequence[Example],
        side: int,
        zoom: float,
        adjust: Callable[[Pixels], Pixels],
    ) -> None:
        self._examples, self._side, self._zoom = examples, side, zoom
        # Rare classes get more than their share, but not so much that they are learnt by heart.
        self._having, self._class_odds = lesion_classes(examples, 0.25)
        self.image = adjusted_images(examples, adjust)

    def at_lesion(self, item: int, rng: np.random.Generator) -> Tile:
        """From the photograph `item`, unless it lacks the class that is drawn."""
        label = rng.choice(list(self._having), p=self._class_odds)
        item = item if item in self._having[label] else int(rng.choice(self._having[label]))
        return self.near(item, lesion_point(self._examples[item], label, rng), rng)

    def anywhere(self, item: int, rng: np.random.Generator) -> Tile:
        return self.near(item, retina_point(self._examples[item], rng), rng)

    def near(self, item: int, point: NDArray[np.floating], rng: np.random.Generator) -> Tile:
        size = self.image(item).width
        window = min(size, self._side * self._zoom ** rng.uniform(-1, 1))
        centre = point + rng.uniform(-0.4, 0.4, 2) * window
        left, top = (centre - window / 2).clip(0, size - window).tolist()
        box = (left, top, min(size, left + window), min(size, top + window))
        pixels = self.image(item).resize((self._side,) * 2, Image.Resampling.BICUBIC, box=box)
        boxes = self._examples[item].boxes
        moved = (boxes.xyxy - np.array([left, top] * 2, np.float32)) * np.float32(
            self._side / window
        )
        clipped = moved.clip(0, self._side)
        shown = _areas(clipped) > _LEAST_SHOWN * np.minimum(_areas(moved), self._side**2 / 16)
        return turned(Tile(np.asarray(pixels), boxes.moved(clipped)[shown]), int(rng.integers(8)))


def turned(tile: Tile, symmetry: int) -> Tile:
    """One of the square's eight symmetries."""
    pixels, xyxy, side = tile.pixels, tile.boxes.xyxy.copy(), len(tile.pixels)
    if symmetry & 1:
        pixels, xyxy[:, [0, 2]] = pixels[:, ::-1], side - xyxy[:, [2, 0]]
    if symmetry & 2:
        pixels, xyxy[:, [1, 3]] = pixels[::-1], side - xyxy[:, [3, 1]]
    if symmetry & 4:
        pixels, xyxy = pixels.transpose(1, 0, 2), xyxy[:, [1, 0, 3, 2]]
    return Tile(pixels, tile.boxes.moved(xyxy))


def _areas(xyxy: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray((xyxy[:, 2:] - xyxy[:, :2]).prod(axis=1))
