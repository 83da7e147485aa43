"""Recognises one picture under another name, size or compression, by its vessel pattern."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lcl_core.imaging.field_of_view import FieldOfView

BITS = 1024
#: Copies differ in fewer bits than this; docs/data.md has the measured margin.
MOST_DIFFERENT = 256
#: The coarsest bits are the steadiest. Comparing them first rules out nearly every pair.
_COARSE_BITS, _MOST_DIFFERENT_COARSE = 256, 76

_SIDE = 96
_BLOCK = 1024

Packed = NDArray[np.uint8]


def _basis() -> tuple[NDArray[np.float32], NDArray[np.intp], NDArray[np.float32]]:
    centres = (np.arange(_SIDE) + 0.5) / _SIDE
    cosines = np.cos(np.pi * np.arange(_SIDE // 2)[:, None] * centres)
    squared_frequency = np.square(np.indices((_SIDE // 2, _SIDE // 2))).sum(axis=0).ravel()
    # The lowest frequencies hold the lighting and the optic disc, which all eyes share.
    ranked = np.argsort(squared_frequency, kind="stable")
    band = ranked[squared_frequency[ranked] >= 10**2][:BITS]
    radius = np.hypot(*np.meshgrid(2 * centres - 1, 2 * centres - 1))
    window = np.sin(np.clip((0.9 - radius) / 0.2, 0, 1) * np.pi / 2) ** 2
    return cosines.astype(np.float32), band, window.astype(np.float32)


_COSINES, _BAND, _WINDOW = _basis()


def fingerprint(field: FieldOfView) -> str:
    """The signs of the green channel's middle frequencies, as hexadecimal digits."""
    green = Image.fromarray(field.thumbnail[1].astype(np.float32))
    square = green.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, box=field.thumbnail_box)
    blurred = square.resize((_SIDE // 4, _SIDE // 4), Image.Resampling.BILINEAR)
    detail = np.asarray(square) - np.asarray(blurred.resize(square.size, Image.Resampling.BICUBIC))
    # Clipped, or a bright disc or flare would decide every sign.
    limit = max(2 * float(np.median(np.abs(detail[_WINDOW > 0.5]))), 0.1)
    spectrum = _COSINES @ (detail.clip(-limit, limit) * _WINDOW) @ _COSINES.T
    return np.packbits(spectrum.ravel()[_BAND] > 0).tobytes().hex()


def pack(fingerprints: Sequence[str]) -> Packed:
    return np.frombuffer(bytes.fromhex("".join(fingerprints)), np.uint8).reshape(-1, BITS // 8)


def distances(first: Packed, second: Packed) -> NDArray[np.int_]:
    different = np.bitwise_count((first ^ second).view(np.uint64))
    return np.asarray(different.sum(axis=-1, dtype=np.int_))


def matches(
    first: Packed, second: Packed | None = None
) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """Index pairs of matching fingerprints, a block at a time. Every pair is compared.

    Without `second`, the pairs are within `first`, and some come in both orders.
    """
    others = first if second is None else second
    for row in range(0, len(first), 4 * _BLOCK):
        signs = _coarse_signs(first[row : row + 4 * _BLOCK])
        for column in range(row if second is None else 0, len(others), _BLOCK):
            agreement = signs @ _coarse_signs(others[column : column + _BLOCK]).T
            likely = np.flatnonzero(agreement >= _COARSE_BITS - 2 * _MOST_DIFFERENT_COARSE)
            for start in range(0, len(likely), _BLOCK * 64):
                rows, columns = np.divmod(likely[start : start + _BLOCK * 64], agreement.shape[1])
                rows, columns = rows + row, columns + column
                close = distances(first[rows], others[columns]) <= MOST_DIFFERENT
                yield rows[close], columns[close]


def found_in(candidates: Packed, known: Packed) -> NDArray[np.bool_]:
    found = np.zeros(len(candidates), bool)
    for rows, _ in matches(candidates, known):
        found[rows] = True
    return found


def _coarse_signs(packed: Packed) -> NDArray[np.float32]:
    return np.unpackbits(packed[:, : _COARSE_BITS // 8], axis=1).astype(np.float32) * 2 - 1
