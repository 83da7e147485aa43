"""Turns patches into the vectors that the model describes."""

from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

#: Contrast is scaled towards _GAIN grey levels; that of a patch far below _FLOOR stays small.
_GAIN, _FLOOR = 30.0, 6.0


def as_patches(given: ArrayLike) -> NDArray[Any]:
    try:
        patches = np.asarray(given)
    except ValueError as error:
        raise ValueError("All patches must have one size.") from error
    if patches.ndim == 2 and 3 * (side := isqrt(patches.shape[1] // 3)) ** 2 == patches.shape[1]:
        patches = patches.reshape(-1, side, side, 3)
    if patches.ndim != 4 or patches.shape[2:] != (patches.shape[1], 3) or not patches.size:
        raise ValueError(f"Expected square RGB patches, (n, side, side, 3), not {patches.shape}.")
    if patches.dtype.kind not in "iu" and not np.isfinite(patches).all():
        raise ValueError("The patches hold values that are not finite.")
    return patches


def symmetries(patches: NDArray[Any]) -> NDArray[Any]:
    turns = [np.rot90(patches, quarter, axes=(1, 2)) for quarter in range(4)]
    return np.concatenate([*turns, *(each[:, ::-1] for each in turns)])


def channel_rows(patches: NDArray[Any]) -> NDArray[np.float32]:
    """(n, 3, q)."""
    return patches.transpose(0, 3, 1, 2).astype(np.float32, order="C").reshape(len(patches), 3, -1)


def normalised(rows: NDArray[np.float32], taper: float | None) -> NDArray[np.float32]:
    """Removes each channel's mean, fades the edges, and evens out the contrast, in place."""
    means = rows.mean(axis=2, keepdims=True)
    rows -= means
    # Relative to the green level, a dark photograph has the contrast of a bright one.
    rows *= 100 / (means[:, 1:2] + 10)
    if taper:
        side = isqrt(rows.shape[2])
        profile = np.exp(-(((np.arange(side) - (side - 1) / 2) / (taper * side)) ** 2) / 2)
        window = np.outer(profile, profile).ravel()
        rows *= (window / np.sqrt(np.mean(window**2))).astype(np.float32)
    contrast = np.sqrt(np.einsum("ncq,ncq->n", rows, rows) / rows[0].size)
    rows *= (_GAIN / (contrast + _FLOOR))[:, None, None]
    return rows
