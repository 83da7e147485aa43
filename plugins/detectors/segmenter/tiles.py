"""Training tiles, at any angle, with the share of each cell that each lesion class covers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from lcl_core.interfaces.detectors import Example
from lcl_core.toolkit.basics import log

from ..sampling import Pixels, adjusted_images, lesion_classes, lesion_point, retina_point
from .contrast import contrast
from .dirt import dirty_places

_COVERS_KEPT = 200
#: A lesion this many pixels wide counts double. Thin ones would otherwise cover no cell fully.
_SMALL_SIDE = 4


@dataclass(frozen=True)
class Tile:
    #: (side, side, 3), of `contrast`.
    pixels: Pixels
    #: (side, side, classes), from 0 to 1.
    cover: NDArray[np.float32]
    #: (side, side): 1 where the camera's own dirt lies.
    dirt: NDArray[np.float32]


class Tiler:
    def __init__(
        self, examples: Sequence[Example], classes: int, side: int, zoom: float, find_dirt: bool
    ) -> None:
        self._examples, self._classes, self._side, self._zoom = examples, classes, side, zoom
        # Rare classes get more than their share, but not so much that they are learnt by heart.
        self._having, self._class_odds = lesion_classes(examples, 0.15)
        self.image = adjusted_images(examples, contrast)
        self._dirt = dirty_places(examples, self.image) if find_dirt else {}
        boxes = [(row, box) for row, each in enumerate(examples) for box in each.boxes.xyxy]
        if dropped := sum(self._on_dirt(*each) for each in boxes):
            log.warning(
                "%d of %d marks lie on a camera's dirt, and count as no lesion "
                "(detector.find_dirt).",
                dropped,
                len(boxes),
            )
        self._covers = lru_cache(_COVERS_KEPT)(self._draw_covers)

    def at_lesion(self, rng: np.random.Generator) -> Tile:
        label = rng.choice(list(self._having), p=self._class_odds)
        rows = self._having[label]
        # A photograph with many lesions counts for more, but not in proportion.
        odds = np.sqrt([(self._examples[row].boxes.labels == label).sum() for row in rows])
        row = int(rng.choice(rows, p=odds / odds.sum()))
        return self.near(row, lesion_point(self._examples[row], label, rng), rng)

    def anywhere(self, row: int, rng: np.random.Generator) -> Tile:
        return self.near(row, retina_point(self._examples[row], rng), rng)

    def near(self, row: int, point: NDArray[np.floating], rng: np.random.Generator) -> Tile:
        angle, zoom = rng.uniform(0, 2 * np.pi), self._zoom ** rng.uniform(-1, 1)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        matrix = turn * [rng.choice([-1, 1]), rng.uniform(0.9, 1.1)] * zoom
        offset = point - matrix @ (self._side * rng.uniform(0.15, 0.85, 2))
        affine = np.column_stack([matrix, offset]).ravel().tolist()

        def cut(image: Image.Image, resampling: Image.Resampling, outside: int) -> Pixels:
            fill = (outside,) * len(image.getbands())
            shape = (self._side, self._side)
            return np.asarray(
                image.transform(shape, Image.Transform.AFFINE, affine, resampling, fillcolor=fill)
            )

        cover = np.zeros((self._side, self._side, self._classes), np.float32)
        for label, image in self._covers(row).items() if len(self._examples[row].boxes) else ():
            cover[..., label] = cut(image, Image.Resampling.BILINEAR, 0) / np.float32(255)
        dirt = np.zeros((self._side, self._side), np.float32)
        if row in self._dirt:
            dirt += cut(Image.fromarray(self._dirt[row]), Image.Resampling.NEAREST, 0) > 0
        return Tile(cut(self.image(row), Image.Resampling.BICUBIC, 128), cover, dirt)

    def _on_dirt(self, row: int, box: NDArray[np.float32]) -> bool:
        """Those who mark lesions take some dust for them too."""
        left, top, right, bottom = np.r_[np.floor(box[:2]), np.ceil(box[2:])].clip(0).astype(int)
        return row in self._dirt and bool(self._dirt[row][top:bottom, left:right].all())

    def _draw_covers(self, row: int) -> dict[int, Image.Image]:
        example, size = self._examples[row], self.image(row).width
        covers = np.zeros((self._classes, size, size), np.float32)
        shapes = example.shapes or [None] * len(example.boxes)
        for box, label, shape in zip(example.boxes.xyxy, example.boxes.labels, shapes, strict=True):
            if self._on_dirt(row, box):
                continue
            (left, top), (right, bottom) = np.reshape(box, (2, 2)).tolist()
            shape = _ELLIPSE if shape is None else shape
            rows, down = _overlaps(top, bottom, shape.shape[0], size)
            columns, across = _overlaps(left, right, shape.shape[1], size)
            weight = np.clip(2 * _SMALL_SIDE / np.sqrt((right - left) * (bottom - top)), 1.3, 2)
            covers[label, rows, columns] += weight * down @ shape @ across.T
        return {
            label: Image.fromarray((covers[label].clip(0, 1) * 255).astype(np.uint8))
            for label in np.unique(example.boxes.labels).tolist()
        }


#: What a lesion is taken to fill of its box, where only the box is marked.
_ELLIPSE = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, 24)] * 2)) <= 1.05


def _overlaps(start: float, end: float, cells: int, size: int) -> tuple[slice, NDArray[np.float32]]:
    """The pixels from `start` to `end`, and how much of each lies in each of `cells` parts."""
    first, last = np.clip([np.floor(start), np.ceil(end)], 0, size).astype(int)
    pixels, edges = np.arange(first, last)[:, None], np.linspace(start, end, cells + 1)
    shared = np.minimum(pixels + 1, edges[1:]) - np.maximum(pixels, edges[:-1])
    return slice(first, last), shared.clip(0).astype(np.float32)


def pasted(lesions: Tile, onto: Tile) -> Tile:
    """The lesions alone, through their softened masks, on another eye's retina."""
    mask = Image.fromarray((lesions.cover.max(axis=2) > 0.1).astype(np.uint8) * 255)
    soft = np.asarray(mask.filter(ImageFilter.GaussianBlur(1.5)), np.float32)[..., None]
    weight = (soft / 110).clip(0, 1)
    pixels = onto.pixels + weight * (lesions.pixels - np.float32(128))
    return Tile(pixels.clip(0, 255).astype(np.uint8), lesions.cover, onto.dirt)
