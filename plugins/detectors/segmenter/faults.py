"""What poor photographs of healthy eyes show, and a segmenter would take for lesions."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from ..sampling import Pixels
from .cameras import distances


def with_faults(
    pixels: Pixels, size: int, rng: np.random.Generator
) -> tuple[Pixels, NDArray[np.bool_]]:
    """Gives a tile of a `size` px retina some of: a dark fovea, dust, a reflection and noise.

    Also gives where a lesion could still be seen. To ask for one elsewhere would teach guessing.
    """
    side, unit = len(pixels), size / 768
    visible = np.ones((side, side), bool)
    contrast = pixels - np.float32(128)
    if rng.random() < 0.2:
        colour = -rng.uniform([0, 1, -0.1], [1.1, 1, 0.6]) * rng.uniform(15, 70)
        contrast += _spot(side, unit * rng.uniform(9, 22), rng.uniform(2, 4), rng) * colour
    if rng.random() < 0.3:
        # Dust dims red at least as much as green, which blood never does.
        colour = -rng.uniform([1.1, 1, 0.7], [1.9, 1, 1.2])
        for radius in unit * rng.uniform(1.3, 4.5, rng.integers(1, 4)):
            contrast += _spot(side, radius, rng.uniform(3, 6), rng) * colour * rng.uniform(10, 45)
    if rng.random() < 0.12:
        colour = rng.uniform([0.5, 1, 0.9], [1.2, 1, 1.7]) * rng.uniform(20, 80)
        contrast += _spot(side, unit * rng.uniform(4, 16), rng.uniform(4, 14), rng) * colour
    if rng.random() < 0.3:
        # Flattening a dark photograph raises its contrast and its noise together.
        contrast *= rng.uniform(1, 1.7)
        visible = _stands_out(contrast[..., 1] / (noise := rng.uniform(3, 19)))
        contrast += _grain(side, rng) * noise
    return (contrast + 128.5).clip(0, 255).astype(np.uint8), visible


def _stands_out(over_noise: NDArray[np.float32]) -> NDArray[np.bool_]:
    """A wide spot shows at less contrast than a speck does."""
    speck, wide = (np.abs(ndimage.gaussian_filter(over_noise, blur)) for blur in (1, 4))
    return np.asarray(ndimage.maximum_filter((speck > 1.5) | (wide > 0.8), 5))


def _spot(side: int, radius: float, edge: float, rng: np.random.Generator) -> NDArray[np.float32]:
    x, y, stretch = rng.uniform([0, 0, 0.8], [side, side, 1.25]).tolist()
    distance = distances(side, x, y, stretch) / np.float32(radius)
    return np.asarray(1 / (1 + distance[..., None] ** np.float32(edge)))


def _grain(side: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """Noise that is coarser than a pixel, partly grey and partly coloured."""
    small = round(side * rng.uniform(0.45, 0.9))
    planes = [
        np.asarray(Image.fromarray(plane).resize((side, side), Image.Resampling.BICUBIC))
        for plane in rng.standard_normal((4, small, small), np.float32)
    ]
    noise, angle = np.stack(planes, axis=2), rng.uniform(0.2, 1.3)
    return np.asarray(noise[..., :3] * np.cos(angle) + noise[..., 3:] * np.sin(angle), np.float32)
