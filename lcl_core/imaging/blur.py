"""A Gaussian blur for small planes. Importing SciPy's takes longer than grading a photograph."""

import math
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]

#: Rows for each matrix product. For larger ones BLAS starts threads, which then spin on the cores
#: that the networks need.
_BLOCK = 16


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
    *outer, height, width = planes.shape
    planes = np.ascontiguousarray(planes)
    result = np.empty((*outer, height, width), np.float32)
    for rows, reached, weights in _blocks(height, deviation, mirrored):
        np.matmul(weights, planes[..., reached, :], out=result[..., rows, :])
    return result


@lru_cache(maxsize=512)
def _blocks(length: int, deviation: float, mirrored: bool) -> list[tuple[slice, slice, Plane]]:
    """Some rows of the result, the rows that reach them, and the weights between the two."""
    # SciPy, which stored detectors were trained with, reaches a step further.
    reach = math.ceil(4 * deviation) - (not mirrored)
    steps, places = np.arange(-reach, reach + 1), np.arange(length)[:, None]
    sources = np.pad(places[:, 0], reach, "symmetric")[places + steps + reach]
    counted = mirrored | (sources == places + steps)
    bells = np.exp(-((steps / deviation) ** 2) / 2) * counted
    bells /= bells.sum(axis=1, keepdims=True)
    weights = np.bincount((places * length + sources).ravel(), bells.ravel(), length**2)
    matrix = weights.reshape(length, length).astype(np.float32)
    blocks = []
    for start in range(0, length, _BLOCK):
        rows = slice(start, start + _BLOCK)
        reached = slice(max(0, start - reach), start + _BLOCK + reach)
        blocks.append((rows, reached, matrix[rows, reached].copy()))
    return blocks
