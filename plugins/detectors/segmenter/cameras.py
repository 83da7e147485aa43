"""Makes a tile of flattened retina look as if another camera had taken it."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from ..sampling import Pixels

#: Dirt dims all colours in proportion, which is most in red; a reflection adds white.
_DIRT, _REFLECTION = np.array([-1.7, -1.0, -0.55]), np.array([0.9, 1.0, 1.2])


def other_camera(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Its lens, colours, resolution, sharpening, noise and compression are all drawn."""
    side = len(pixels)
    contrast = pixels - np.float32(128)
    if rng.random() < 0.3:
        contrast += _lens_spots(side, rng)
    colours = np.diag(np.exp(rng.normal(0, [0.3, 0.05, 0.4]))) + rng.normal(0, 0.06, (3, 3))
    contrast = contrast @ (colours * np.exp(rng.uniform(-0.4, 0.45))).astype(np.float32)

    small = round(side * (rng.uniform(0.5, 0.9) if rng.random() < 0.6 else 1))
    image = _image(contrast).resize((small, small), Image.Resampling.BILINEAR)
    if (lens := rng.random()) < 0.3:
        image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 1.1)))
    # A dark photograph's noise is several times the usual, once its lighting is flattened.
    grain = rng.exponential(1.3) if rng.random() < 0.8 else rng.uniform(2, 8)
    noise = rng.standard_normal((small, small, 4), np.float32) * grain
    # Flattening enlarges contrasts, so a JPEG file's rounding counts for more than it did.
    faint = rng.uniform(0.3, 0.8)
    image = _image((np.asarray(image) - np.float32(128) + noise[..., :3] + noise[..., 3:]) * faint)
    if lens > 0.75:
        image = image.filter(
            ImageFilter.UnsharpMask(rng.uniform(1, 2.5), int(rng.integers(30, 130)), 0)
        )
    if rng.random() < 0.5:
        buffer = io.BytesIO()
        image.save(buffer, "JPEG", quality=int(rng.integers(75, 98)))
        image = Image.open(buffer)
    image = _image((np.asarray(image) - np.float32(128)) / faint)
    return np.asarray(image.resize((side, side), Image.Resampling.BILINEAR))


def _lens_spots(side: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """Soft discs and rings, as dust and drops leave them."""
    spots = np.zeros((side, side, 3), np.float32)
    for _ in range(rng.integers(1, 4)):
        (x, y), radius = rng.uniform(0, side, 2), np.exp(rng.uniform(np.log(2.5), np.log(22)))
        distance = distances(side, x, y, rng.uniform(0.85, 1.15)) / radius
        shape = 1 / (1 + distance ** rng.uniform(2.5, 7))
        if rng.random() < 0.3:
            shape *= distance.clip(0, 1) ** 2
        colour = _DIRT if rng.random() < 0.5 else _REFLECTION
        spots += shape[..., None] * (colour * rng.uniform(6, 30)).astype(np.float32)
    return spots


def distances(side: int, x: float, y: float, stretch: float) -> NDArray[np.float32]:
    """From a point to each pixel of a tile, with those up and down counted `stretch` times."""
    steps = np.arange(side, dtype=np.float32)
    return np.asarray(np.hypot(steps - x, (steps[:, None] - y) * stretch))


def _image(contrast: NDArray[np.floating]) -> Image.Image:
    return Image.fromarray((contrast + 128.5).clip(0, 255).astype(np.uint8))
