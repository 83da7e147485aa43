"""Where the detector finds lesions in each view, as targets for an objective."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lcl_core.data.records import Boxes
from lcl_core.data.regions import Maps
from lcl_core.interfaces.samplers import Pool

#: A lesion seldom fills its box, so only this much of the box's width counts.
_FILLED = 0.7
#: A lesion's shape is kept on a grid with this many cells a side, over its box.
_SHAPE_CELLS = 16


def packed_shapes(maps: Maps, boxes: Boxes, size: int) -> NDArray[np.uint8]:
    """(boxes, bytes): where each box's map passes half its score. Boxes are in `size` pixels."""
    shapes = np.empty((len(boxes), _SHAPE_CELLS, _SHAPE_CELLS), bool)
    corners = boxes.xyxy.reshape(-1, 2, 2) * maps.shape[2] / size
    steps = (np.arange(_SHAPE_CELLS) + 0.5) / _SHAPE_CELLS
    for shape, (start, end), label, score in zip(
        shapes, corners, boxes.labels, boxes.scores, strict=True
    ):
        x, y = (start + steps[:, None] * (end - start)).astype(int).clip(0, maps.shape[2] - 1).T
        shape[:] = maps[label, y[:, None], x] >= score / 2
    return np.packbits(shapes.reshape(-1, _SHAPE_CELLS**2), axis=1)


def shape_of(pool: Pool, lesion: int, width: int, height: int) -> NDArray[np.float32]:
    """(height, width): the share of each pixel of its box that a lesion fills."""
    if pool.lesion_shapes is None:
        return np.ones((height, width), np.float32)
    cells = np.unpackbits(pool.lesion_shapes[lesion]).reshape(_SHAPE_CELLS, -1).astype(np.float32)
    return np.asarray(Image.fromarray(cells).resize((width, height), Image.Resampling.BILINEAR))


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
