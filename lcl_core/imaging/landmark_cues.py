"""What tells the optic disc and the fovea from the rest of a retina, on a coarse grid.

No cue changes when the photograph is mirrored or turned, and each is relative to its own contrast.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from lcl_core.imaging.blur import Plane, blur
from lcl_core.imaging.survey import SIDE, Survey

#: A side of the grid. A disc is about six cells wide.
CELLS = 40
_STEP = SIDE // CELLS
#: Deviations of the blurs, in cells: from the fovea's pit to the reach of the arcades.
_SCALES = (0.8, 1.6, 3.2, 6.4)


def cues(view: Survey) -> tuple[Plane, NDArray[np.bool_]]:
    """(cues, CELLS, CELLS) over a square centred on the field, and which cells show retina."""
    light = view.planes[0] + view.planes[1]
    lit = (light > 0.3 * np.median(light[::4, ::4])) | (view.radius < 0.85)
    inside = blur(lit.astype(np.float32), 1.5) > 0.97
    logs = np.log(view.planes[:2] + 12)
    vessels = _vessels(logs[1], inside)
    sums = _pooled(np.concatenate([logs, vessels, inside[None]]) * inside)
    blurred = np.stack([blur(sums, scale) for scale in _SCALES], axis=1)
    seen, cover = sums[-1] > 0.3, blurred[-1]
    means = blurred[:-1] / (cover + 1e-4)
    red, green, density = means[:3]
    aligned = np.hypot(means[3], means[4])

    spots = np.concatenate([each[:-1] - each[1:] for each in (red, green)])
    contrast = np.abs(spots[:, seen]).mean(axis=1)[:, None, None] + 0.003
    spots /= contrast
    bright, dark = np.tanh(spots.clip(0) / 4), np.tanh(-spots.clip(None, 0) / 4)
    # The field darkens towards its rim, but only a pit is darker than every side.
    hollows = [_depths(each[0], 3).min(axis=0) for each in (red, green, -red, -green)]
    pits = np.tanh(np.stack(hollows) / (2 * contrast[[1, 4, 1, 4]]))
    spokes = np.stack([_spokes(sums[3], sums[4], s) for s in (1.5, 3, 6)])
    # Exudates are bright without vessels, and a bleed or a shadow is dark beside them.
    both = [bright[4] * density[1], dark[4] * density[1], bright[4] * spokes[1].clip(0)]
    offsets = (np.arange(CELLS, dtype=np.float32) + 0.5) * 2 / CELLS - 1
    off_centre = offsets**2 + offsets[:, None] ** 2
    rest = np.stack([*both, cover[1], off_centre])
    return np.concatenate([bright, dark, pits, density, aligned, spokes, rest]), seen


def _vessels(green: Plane, inside: NDArray[np.bool_]) -> Plane:
    """(3, h, w): the strength of dark lines, and that times the cosine and sine of twice the angle.

    A line must be darker than both of its sides, which the edge of an exudate or a bleed is not.
    """
    depths = _depths(blur(green, 0.7), 3)
    # Spots and noise are as deep in one direction as in another, and cancel.
    axes = blur((depths[:2] - depths[2:]) * inside, 1.2)
    strength = np.sqrt(np.square(axes).sum(axis=0)) + 1e-6
    usual = 4 * strength[inside].mean()
    return np.concatenate([strength[None], axes]) * (2 / (strength + usual))


def _depths(plane: Plane, reach: int) -> Plane:
    """(4, h, w): how far each place lies below both of its sides, at every 45 degrees."""
    padded, (height, width) = np.pad(plane, reach, mode="edge"), plane.shape
    slant = round(reach / np.sqrt(2))

    def shifted(down: int, across: int) -> Plane:
        return padded[reach + down :, reach + across :][:height, :width]

    steps = ((reach, 0), (slant, -slant), (0, reach), (slant, slant))
    sides = np.stack([np.minimum(shifted(y, x), shifted(-y, -x)) for y, x in steps])
    return np.maximum(sides - plane, 0)


def _spokes(cosine: Plane, sine: Plane, scale: float) -> Plane:
    """Positive where vessels point at a cell, as at the disc; negative where they circle it."""
    flat, odd, even = _moments(scale)
    return (flat @ cosine @ even.T - even @ cosine @ flat.T) + 2 * (odd @ sine @ odd.T)


@cache
def _moments(scale: float) -> Plane:
    """A Gaussian times the powers 0, 1 and 2 of the distance, as matrices."""
    apart = (np.arange(CELLS) - np.arange(CELLS)[:, None]) / scale
    bell = np.exp(-(apart**2) / 2) * (np.abs(apart) < 4) / (scale * np.sqrt(2 * np.pi))
    return np.stack([bell, bell * apart, bell * apart**2]).astype(np.float32)


def _pooled(planes: Plane) -> Plane:
    """The mean in each cell, with the pixels centred on the grid."""
    for _ in range(2):
        count, height, width = planes.shape
        padded = np.zeros((count, SIDE, width), np.float32)
        # Half a pixel off centre, a mirrored photograph would get other cues.
        for top in ((SIDE - height) // 2, (SIDE - height + 1) // 2):
            padded[:, top : top + height] += planes
        planes = padded.reshape(count, CELLS, _STEP, width).sum(axis=2).swapaxes(1, 2)
    return planes / np.float32((2 * _STEP) ** 2)
