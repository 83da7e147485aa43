"""Connected components. Importing SciPy's takes longer than grading a photograph."""

import numpy as np
from numpy.typing import NDArray


def components(mask: NDArray[np.bool_]) -> list[tuple[list[int], NDArray[np.bool_]]]:
    """The box of each 8-connected component, and which pixels of the box it fills."""
    # Masks are nearly empty. One empty line keeps two components apart as well as many do.
    used = mask.any(axis=1)
    lines = np.flatnonzero(used | np.roll(used, 1))
    framed = np.zeros((len(lines), width := mask.shape[1] + 2), bool)
    framed[:, 1:-1] = mask[lines]
    flat = framed.ravel()
    starts, ends = (np.flatnonzero(flat[1:] != flat[:-1]) + 1).reshape(-1, 2).T
    firsts, numbers = np.unique(_first_runs(starts, ends, width), return_inverse=True)
    numbered = np.zeros(framed.shape, np.int32)
    numbered[framed] = np.repeat(numbers + 1, ends - starts)
    runs = np.column_stack([starts % width, starts // width, ends % width, starts // width + 1])
    lows, highs = runs[firsts, :2], runs[firsts, 2:]
    np.minimum.at(lows, numbers, runs[:, :2])
    np.maximum.at(highs, numbers, runs[:, 2:])
    found, rows = [], lines.tolist()
    for number, (left, top, right, bottom) in enumerate(np.c_[lows, highs].tolist(), start=1):
        box = [left - 1, rows[top], right - 1, rows[bottom - 1] + 1]
        found.append((box, numbered[top:bottom, left:right] == number))
    return found


def _first_runs(starts: NDArray[np.intp], ends: NDArray[np.intp], width: int) -> NDArray[np.intp]:
    """For each unbroken run of pixels in a row, the first run of its component."""
    # A run touches so many in the next row, from this one on.
    nearest = np.searchsorted(ends, starts + width)
    counts = np.searchsorted(starts, ends + width, side="right") - nearest
    first = np.arange(len(starts))
    upper = np.repeat(first, counts)
    lower = np.arange(len(upper)) + np.repeat(nearest + counts - counts.cumsum(), counts)
    while (apart := first[upper] != first[lower]).any():
        one, other = first[upper[apart]], first[lower[apart]]
        np.minimum.at(first, np.maximum(one, other), np.minimum(one, other))
        while not np.array_equal(further := first[first], first):
            first = further
    return first
