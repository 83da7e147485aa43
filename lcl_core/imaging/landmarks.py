"""Finds the fovea and the optic disc. benchmarks/landmarks.py fits the weights.

Each cell gets the odds of being either. A pair of cells is as likely as their odds, times how well
it keeps the eye's proportions. So a plaque or a bleed with no partner in the right place loses, and
either landmark places the other, even outside the field.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from lcl_core.imaging.blur import Plane, blur
from lcl_core.imaging.landmark_cues import CELLS, cues
from lcl_core.imaging.picture import Picture
from lcl_core.imaging.survey import survey

#: Cells around the field's square in which a landmark may lie unseen.
_MARGIN = 12
_SIDE = CELLS + 2 * _MARGIN
#: The odds of such a cell. Photographers aim to show both landmarks.
_UNSEEN = 0.05
#: From the disc to the fovea: in disc diameters, and as a share of a 45 degree field.
_DIAMETERS_APART, _USUALLY_APART = 2.5, 0.36
#: A landmark is found when this share of its chances lies within half a disc diameter of it.
_SURE = 0.7

# fmt: off
#: For the disc and for the fovea: a weight for each cue, and then the bias.
WEIGHTS = np.array([
    [-9.36, 1.48, 5.17, 2.38, 5.75, -2.47, -3.15, 0.99, -0.45, 0.66, 0.78, 1.17, 0.1, -0.07, 7.55,
     2.46, 2.01, -2.87, 0.06, 1.0, -2.78, -1.24, -0.26, 0.89, 1.71, 5.06, 8.95, 2.93, -0.23, 6.05,
     2.57, 4.29, -8.69],
    [1.46, -3.55, 1.18, 1.23, -1.58, -1.33, -1.5, 4.46, 1.62, 6.52, -1.04, -1.9, 2.83, 2.95, 0.43,
     0.51, 6.82, -2.56, -11.74, -8.81, -8.12, -5.78, -3.61, 1.81, 6.34, 6.33, -5.38, 0.6, -3.35,
     0.45, -0.94, -3.12, 4.45],
])
# fmt: on

Point = NDArray[np.float64]


@dataclass(frozen=True)
class Landmarks:
    """Places are (x, y), in the unit of `diameter`."""

    #: None unless it is clearly found, inside the field.
    disc: Point | None
    fovea: Point | None
    #: The disc's, from the distance between the two, or else from the field's width.
    diameter: float
    #: (n, 2): where the fovea may be. They are few and close together if it is found.
    possible_foveas: NDArray[np.float64]


def find_landmarks(picture: Picture) -> Landmarks:
    """In pixels of the upright original."""
    found = locate(*cues(survey(picture)))
    start, end = np.reshape(picture.facts.crop.source, (2, 2))
    cell = float((end - start).max()) / CELLS

    def placed(cells: Point) -> Point:
        return (start + end) / 2 + (cells - CELLS / 2) * cell

    disc, fovea = (None if each is None else placed(each) for each in (found.disc, found.fovea))
    return Landmarks(disc, fovea, found.diameter * cell, placed(found.possible_foveas))


def locate(
    planes: Plane, seen: NDArray[np.bool_], weights: NDArray[np.floating] = WEIGHTS
) -> Landmarks:
    """From `cues`, in cells of their grid."""
    logits = np.einsum("lc,cyx->lyx", weights[:, :-1], planes) + weights[:, -1, None, None]
    inside, odds = np.pad(seen, _MARGIN), np.full((2, _SIDE, _SIDE), _UNSEEN)
    odds[:, inside] = np.exp(logits[:, seen].clip(-12, 12))
    partners = np.fft.irfft2(np.fft.rfft2(odds[::-1], (2 * _SIDE,) * 2) * _proportions())
    chances = odds * partners[:, :_SIDE, :_SIDE].clip(1e-12)
    chances /= chances.sum(axis=(1, 2), keepdims=True)
    disc, fovea = (_clear_peak(each, inside) for each in chances)
    apart = _USUALLY_APART * CELLS
    if disc is not None and fovea is not None:
        apart = float(np.hypot(*(disc - fovea)))
    return Landmarks(disc, fovea, apart / _DIAMETERS_APART, _likeliest(chances[1]))


@cache
def _proportions() -> NDArray[np.complex128]:
    """The spectrum of the chances of each step from one landmark to the other."""
    steps = np.fft.fftfreq(2 * _SIDE) * 2 * _SIDE
    across, down = np.abs(steps), np.abs(steps)[:, None]
    apart = np.log(np.hypot(across, down).clip(0.5) / (_USUALLY_APART * CELLS))
    tilt = np.degrees(np.arctan2(down, across))
    # The lesser terms are for narrower and wider fields, and for a camera that was turned.
    distance = np.exp(-((apart / 0.1) ** 2) / 2) + 0.05 * np.exp(-((apart / 0.25) ** 2) / 2)
    return np.fft.rfft2(distance * (np.exp(-((tilt / 14) ** 2) / 2) + 0.01))


@cache
def _centres() -> NDArray[np.float64]:
    """(side, side, 2): each cell's x and y."""
    return np.indices((_SIDE, _SIDE))[::-1].transpose(1, 2, 0) + 0.5 - _MARGIN


def _clear_peak(chances: NDArray[np.float64], inside: NDArray[np.bool_]) -> Point | None:
    peak = np.unravel_index(blur(chances.astype(np.float32), 1).argmax(), chances.shape)
    radius = _USUALLY_APART * CELLS / _DIAMETERS_APART / 2
    near = np.square(_centres() - _centres()[peak]).sum(axis=2) <= radius**2
    if not inside[peak] or chances[near].sum() < _SURE:
        return None
    return np.average(_centres()[near], axis=0, weights=chances[near])


def _likeliest(chances: NDArray[np.float64]) -> NDArray[np.float64]:
    """The fewest cells that hold nine tenths of the chances."""
    order = np.argsort(-chances, axis=None)
    count = np.searchsorted(chances.ravel()[order].cumsum(), 0.9) + 1
    return _centres().reshape(-1, 2)[order[:count]]
