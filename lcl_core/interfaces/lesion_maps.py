"""Where the detector finds lesions in each view, as targets for an objective."""

import numpy as np
from numpy.typing import NDArray

from lcl_core.interfaces.samplers import Pool

#: A lesion seldom fills its box, so only this much of the box's width counts.
_FILLED = 0.7


def score_maps(
    pool: Pool, photos: NDArray[np.intp], matrices: NDArray[np.float64], classes: int, cells: int
) -> NDArray[np.float32]:
    """(views, classes, cells, cells): the best score of the lesions that reach into each cell.

    `matrices` are those of a `ViewPlan`. A lesion whose centre is out of view does not count.
    """
    first, end = (np.searchsorted(pool.lesion_photos, photos, side) for side in ("left", "right"))
    lesions = np.concatenate([np.arange(a, b) for a, b in zip(first, end, strict=True)])
    views = np.repeat(np.arange(len(photos)), end - first)
    to_cells = np.linalg.inv(matrices[:, :, :2]) * cells / 2
    corners = pool.lesions[lesions].reshape(-1, 2, 2)
    offsets = corners.mean(axis=1) - matrices[views, :, 2]
    centres = np.einsum("nij,nj->ni", to_cells[views], offsets) + cells / 2
    zoom = np.sqrt(np.abs(np.linalg.det(to_cells)))[views]
    reach = (corners[:, 1] - corners[:, 0]).mean(axis=1) * zoom * _FILLED / 2

    shown = ((centres >= 0) & (centres < cells)).all(axis=1)
    apart = np.abs(centres[shown, :, None] - (np.arange(cells) + 0.5))
    columns, rows = (apart <= 0.5 + reach[shown, None, None]).transpose(1, 0, 2)
    marked = rows[:, :, None] * columns[:, None] * pool.lesion_scores[lesions[shown], None, None]
    maps = np.zeros((len(photos), classes, cells, cells), np.float32)
    np.maximum.at(maps, (views[shown], pool.lesion_classes[lesions[shown]]), marked)
    return maps
