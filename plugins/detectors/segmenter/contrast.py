"""What the segmenter's network is shown. It needs no torch."""

import numpy as np
from numpy.typing import NDArray

from lcl_core.imaging.lighting import flatten


def contrast(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Flattened lighting, with soft and harsh cameras brought nearer to one contrast."""
    flat = flatten(pixels)
    lit = (pixels[::4, ::4, 0] | pixels[::4, ::4, 1] | pixels[::4, ::4, 2]) > 0
    green = np.abs(flat[::4, ::4, 1].astype(np.int16) - 128)[lit]
    level = np.percentile(green, 95) if len(green) else 0
    gain = np.clip(np.sqrt(20 / max(level, 1)), 0.7, 1.6)
    levels = ((np.arange(256) - 128) * gain + 128.5).clip(0, 255).astype(np.uint8)
    # Several times faster than indexing.
    looked_up = bytearray(flat.data).translate(levels.tobytes())
    return np.frombuffer(looked_up, np.uint8).reshape(flat.shape)
