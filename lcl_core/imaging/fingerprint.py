"""Recognises a copy by its vessel pattern, be it resized, recompressed, mirrored or turned."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lcl_core.imaging.field_of_view import FieldOfView
from lcl_core.imaging.ranks import percentile

BITS = 1024
#: Copies differ in no more bits than this; docs/photographs.md has the measured margins.
MOST_DIFFERENT = 256

_SIDE = 96
_BLOCK = 1024

Packed = NDArray[np.uint8]
Pairs = tuple[NDArray[np.intp], NDArray[np.intp]]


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


def _symmetries() -> tuple[Packed, NDArray[np.intp], NDArray[np.intp]]:
    """A mirror negates the odd frequencies along its axis, and transposing swaps the axes."""
    down, across = np.divmod(_BAND, _SIDE // 2)
    negated = np.array([0 * down, across, down, across + down]) % 2
    places = {frequency: place for place, frequency in enumerate(_BAND)}
    # One frequency's partner lies just outside the band. Its bit stays, and may be wrong.
    swapped = [places.get(each, own) for own, each in enumerate(across * (_SIDE // 2) + down)]
    return np.packbits(negated, axis=1), np.array(swapped), np.flatnonzero(~negated.any(axis=0))


_MIRRORS, _TRANSPOSED, _KEPT_BY_MIRRORS = _symmetries()

#: The coarsest bits are the steadiest, so comparing them first rules out nearly every pair. These
#: are the bits and how many may differ. The second sieve serves all four mirrorings at once.
_SIEVE = np.arange(256), 76
_MIRROR_SIEVE = _KEPT_BY_MIRRORS[:192], 63


def fingerprint(field: FieldOfView) -> str:
    """The signs of the green channel's middle frequencies, as hexadecimal digits."""
    green = Image.fromarray(field.thumbnail[1].astype(np.float32))
    square = green.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, box=field.thumbnail_box)
    blurred = square.resize((_SIDE // 4, _SIDE // 4), Image.Resampling.BILINEAR)
    detail = np.asarray(square) - np.asarray(blurred.resize(square.size, Image.Resampling.BICUBIC))
    # Clipped, or a bright disc or flare would decide every sign.
    limit = max(2 * percentile(np.abs(detail[_WINDOW > 0.5]), 50), 0.1)
    spectrum = _COSINES @ (detail.clip(-limit, limit) * _WINDOW) @ _COSINES.T
    return np.packbits(spectrum.ravel()[_BAND] > 0).tobytes().hex()


def pack(fingerprints: Sequence[str]) -> Packed:
    return np.frombuffer(bytes.fromhex("".join(fingerprints)), np.uint8).reshape(-1, BITS // 8)


def distances(first: Packed, second: Packed) -> NDArray[np.int_]:
    """The bits that differ between pictures as they lie. Only such copies share their boxes."""
    different = np.bitwise_count((first ^ second).view(np.uint64))
    return np.asarray(different.sum(axis=-1, dtype=np.int_))


def least_distances(first: Packed, second: Packed) -> NDArray[np.int_]:
    """The bits that differ when one picture is mirrored and turned to suit the other best."""
    return np.minimum(*(_mirrored_distances(each, second) for each in (first, _transposed(first))))


def matches(first: Packed, second: Packed | None = None) -> Iterator[Pairs]:
    """Index pairs of copies, a block at a time. Every pair is compared, in all eight symmetries.

    Without `second`, the pairs are within `first`. Some come in both orders, and some twice.
    """
    others = first if second is None else second
    for start in range(0, len(first), 4 * _BLOCK):
        block = first[start : start + 4 * _BLOCK]
        skipped = start if second is None else 0
        rest = others[skipped:]
        for rows, columns in _sifted(block, rest, *_SIEVE):
            close = distances(block[rows], rest[columns]) <= MOST_DIFFERENT
            yield rows[close] + start, columns[close] + skipped
        both = np.concatenate([block, _transposed(block)])
        for rows, columns in _sifted(both, rest, *_MIRROR_SIEVE):
            close = _mirrored_distances(both[rows], rest[columns]) <= MOST_DIFFERENT
            yield rows[close] % len(block) + start, columns[close] + skipped


def found_in(candidates: Packed, known: Packed) -> NDArray[np.bool_]:
    found = np.zeros(len(candidates), bool)
    for rows, _ in matches(candidates, known):
        found[rows] = True
    return found


def _transposed(packed: Packed) -> Packed:
    return np.packbits(np.unpackbits(packed, axis=-1).take(_TRANSPOSED, axis=-1), axis=-1)


def _mirrored_distances(first: Packed, second: Packed) -> NDArray[np.int_]:
    return np.min([distances(first ^ mirror, second) for mirror in _MIRRORS], axis=0)


def _sifted(first: Packed, second: Packed, bits: NDArray[np.intp], most: int) -> Iterator[Pairs]:
    """The pairs that differ in at most `most` of `bits`."""

    def signs(packed: Packed) -> NDArray[np.float32]:
        unpacked = np.unpackbits(packed, axis=1, count=int(bits.max()) + 1)
        return unpacked.take(bits, axis=1).astype(np.float32) * 2 - 1

    first_signs = signs(first)
    for column in range(0, len(second), _BLOCK):
        agreement = first_signs @ signs(second[column : column + _BLOCK]).T
        likely = np.flatnonzero(agreement >= len(bits) - 2 * most)
        for start in range(0, len(likely), _BLOCK * 64):
            rows, columns = np.divmod(likely[start : start + _BLOCK * 64], agreement.shape[1])
            yield rows, columns + column
