"""A Gaussian blur for small planes. Importing SciPy's takes longer than grading a photograph."""

import math
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Plane = NDArray[np.float32]


def blur(
    planes: Plane,
    deviation: float,
    within: NDArray[np.bool_] | None = None,
    edges: Literal["ignored", "mirrored"] = "ignored",
) -> Plane:
    """Of the last two axes. It takes nothing from outside `within`."""
    if within is not None:
        weights = within.astype(np.float32)
        total = blur(weights, deviation, edges=edges) + np.float32(1e-6)
        return blur(planes * weights, deviation, edges=edges) / total
    for _ in range(2):
        planes = _down(planes.swapaxes(-1, -2), deviation, edges == "mirrored")
    return planes


def _down(planes: Plane, deviation: float, mirrored: bool) -> Plane:
    """Not a matrix product, whose library starts threads that spin on the networks' cores."""
    reach, (*outer, height, width) = math.ceil(4 * deviation) - (not mirrored), planes.shape
    kernel = np.exp(-((np.arange(-reach, reach + 1) / deviation) ** 2) / 2).astype(np.float32)
    padded = np.zeros((*outer, height + 2 * reach, width), np.float32)
    padded[..., reach : reach + height, :] = planes
    if mirrored:
        padded = padded.take(np.pad(np.arange(height) + reach, reach, "symmetric"), axis=-2)
    counted = np.full(height + 2 * reach, mirrored, np.float32)
    counted[reach : reach + height] = 1
    sums = np.einsum("...k,k", sliding_window_view(padded, len(kernel), axis=-2), kernel)
    return sums / np.convolve(counted, kernel, "valid")[:, None]
