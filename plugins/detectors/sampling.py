"""Where the detectors that train on tiles cut them."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lcl_core.interfaces.detectors import Example

Pixels = NDArray[np.uint8]

_CACHE_BYTES = 1e9


def adjusted_images(
    examples: Sequence[Example], adjust: Callable[[Pixels], Pixels]
) -> Callable[[int], Image.Image]:
    """Each example's adjusted picture, by its row. The latest are kept."""
    # Pillow takes four bytes a pixel.
    kept = int(_CACHE_BYTES / examples[0].item.pixels().nbytes * 0.75)
    return lru_cache(kept)(lambda row: Image.fromarray(adjust(examples[row].item.pixels())))


def lesion_classes(
    examples: Sequence[Example], power: float
) -> tuple[dict[int, list[int]], NDArray[np.float64]]:
    """The rows that have each class, and the classes' odds: their counts to this power."""
    labels, counts = np.unique(
        np.concatenate([each.boxes.labels for each in examples]), return_counts=True
    )
    having = {
        label: [row for row, each in enumerate(examples) if label in each.boxes.labels]
        for label in labels.tolist()
    }
    return having, counts**power / (counts**power).sum()


def lesion_point(example: Example, label: int, rng: np.random.Generator) -> NDArray[np.float32]:
    boxes = example.boxes
    return rng.choice(boxes.xyxy[boxes.labels == label]).reshape(2, 2).mean(axis=0)


def retina_point(example: Example, rng: np.random.Generator) -> NDArray[np.float64]:
    start, end = np.reshape(example.item.facts.crop.target, (2, 2))
    return start + (end - start) * rng.uniform(0.1, 0.9, 2)
