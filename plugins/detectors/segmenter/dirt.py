"""Finds the dirt on a camera, which shows at the same place in many of its photographs."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from lcl_core.interfaces.detectors import Example

_LEAST_PHOTOS, _MOST_PHOTOS = 30, 200
#: How much darker than its surroundings a spot is in the mean photograph, in grey levels; and
#: how much chance adds to that in one photograph.
_LEAST_DEPTH, _CHANCE = 1.3, 7.0


def dirty_places(
    examples: Sequence[Example], flattened: Callable[[int], Image.Image]
) -> dict[int, NDArray[np.bool_]]:
    """For each example whose camera is known well enough, the pixels that its dirt covers."""
    cameras = defaultdict(list)
    for row, example in enumerate(examples):
        # Photographs of one size are taken to be from one camera.
        cameras[example.item.facts.width, example.item.facts.height].append(row)
    places: dict[int, NDArray[np.bool_]] = {}
    for rows in cameras.values():
        if len(rows) >= _LEAST_PHOTOS:
            sample = rows[:: -(-len(rows) // _MOST_PHOTOS)]
            places |= dict.fromkeys(rows, recurring_spots([flattened(row) for row in sample]))
    return places


def recurring_spots(images: Sequence[Image.Image]) -> NDArray[np.bool_]:
    """Small spots that are darker than their surroundings too often for chance."""
    mean = np.zeros((images[0].height, images[0].width), np.float32)
    for image in images:
        # Clipped, so that a vessel or a lesion weighs little more than a faint speck.
        mean += np.asarray(image.getchannel("G")).clip(116, 140) / np.float32(len(images))
    unit = len(mean) / 768
    depth = ndimage.gaussian_filter(mean, 7 * unit) - ndimage.gaussian_filter(mean, 1.5 * unit)
    sure = depth > _LEAST_DEPTH + _CHANCE / np.sqrt(len(images))
    return np.asarray(ndimage.binary_dilation(sure, iterations=max(1, round(3 * unit))))
