"""Moves lesions into other eyes, and finds retina that has none."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from lcl_core.interfaces.lesion_maps import shape_of
from lcl_core.interfaces.objectives import ReadLines
from lcl_core.interfaces.samplers import Pool

Points = NDArray[np.int_]

#: Pixels around a lesion's box, which give its surround and room for a soft edge.
_MARGIN = 4
#: How far from a window's centre a turned and widened view reaches, in sides of the window.
_REACH = 0.85
_TRIES = 8


class Transplants:
    """Every pixel comes from the pool, so the leak gate has seen the donors too."""

    def __init__(self, pool: Pool, read: ReadLines) -> None:
        self._pool, self._read = pool, read
        self._centres = (pool.lesions[:, :2] + pool.lesions[:, 2:]) / 2
        self._burdens = np.bincount(pool.lesion_photos, pool.lesion_scores, len(pool.retinas))
        self._cutout = lru_cache(20_000)(self._cut_out)

    def clean_places(
        self, sides: NDArray[np.floating], radius: float, rng: np.random.Generator
    ) -> tuple[NDArray[np.intp], Points]:
        """A photograph and a centre for windows of these sides, with the fewest lesions of some
        tries. Centres lie within `radius` of the retina's, where 1 is its rim."""
        shape = (len(sides), _TRIES)
        # The healthier of two eyes: lesions that the detector missed lie near those that it found.
        first, second = rng.integers(len(self._burdens), size=(2, *shape))
        photos = np.where(self._burdens[first] <= self._burdens[second], first, second)
        start, end = np.split(self._pool.retinas[photos], 2, axis=-1)
        away, angle = radius * np.sqrt(rng.random(shape)), rng.uniform(0, 2 * np.pi, shape)
        offsets = away[..., None] * np.stack([np.cos(angle), np.sin(angle)], axis=-1)
        centres = ((start + end + offsets * (end - start)) / 2).astype(int)
        chosen = []
        for row, side in enumerate(sides):
            counts = []
            for photo, centre in zip(photos[row], centres[row], strict=True):
                counts.append(len(self.near(photo, centre, side)))
                if not counts[-1]:
                    break
            chosen.append(np.argmin(counts))
        return photos[np.arange(len(sides)), chosen], centres[np.arange(len(sides)), chosen]

    def busyness(self, photo: int, centre: Points, side: float) -> float:
        """The spread of green around a place, for its level. The disc and vessels have most."""
        (left, top), (right, bottom) = self._clipped(centre - side / 3, centre + side / 3)
        green = self._read(photo, top, bottom)[::2, left:right:2, 1]
        lit = green[green > 15]
        return float(lit.std() / (lit.mean() + 25)) if len(lit) else 0.0

    def near(self, photo: int, centre: NDArray[np.number], side: float) -> NDArray[np.intp]:
        """The lesions that a view of this window may show."""
        own = self._pool.lesions_in(photo)
        return own[np.linalg.norm(self._centres[own] - centre, axis=1) <= _REACH * side]

    def lines(
        self, donor: int, top: int, bottom: int, lesions: NDArray[np.intp], shift: Points
    ) -> NDArray[np.uint8]:
        """The donor's lines, times those lesions, each moved by `shift`."""
        lines = self._read(donor, top, bottom).copy()
        for lesion in lesions.tolist():
            corner, ratios = self._cutout(lesion)
            x, y = (corner + shift - (0, top)).tolist()
            ratios = ratios[max(-y, 0) :, max(-x, 0) :]
            region = lines[max(y, 0) :, max(x, 0) :][: ratios.shape[0], : ratios.shape[1]]
            ratios = ratios[: region.shape[0], : region.shape[1]]
            region[:] = (region * ratios + 0.5).clip(0, 255)
        return lines

    def _cut_out(self, lesion: int) -> tuple[Points, NDArray[np.float32]]:
        """A corner, and from there the lesion's ratio to its surround, which fades to 1."""
        start, end = self._clipped(*self._pool.lesions[lesion].reshape(2, 2))
        (left, top), (right, bottom) = corner, far = self._clipped(start - _MARGIN, end + _MARGIN)
        photo = int(self._pool.lesion_photos[lesion])
        # The offset keeps the ratio of a nearly black channel from being noise.
        pixels = self._read(photo, top, bottom)[:, left:right] + np.float32(8)
        shape = shape_of(self._pool, lesion, *(end - start).tolist())
        padded = np.pad(shape, np.transpose([start - corner, far - end])[::-1])
        mask = (2.5 * gaussian_filter(padded, 1.0)).clip(0, 1)[..., None]
        outside = mask[..., 0] <= max(0.2, mask.min())
        return corner, 1 + mask * (pixels / np.median(pixels[outside], axis=0) - 1)

    def _clipped(self, start: NDArray[np.number], end: NDArray[np.number]) -> tuple[Points, Points]:
        """A box of whole pixels within the photograph, one at least."""
        first = np.round(start).astype(int).clip(0, self._pool.size - 1)
        return first, np.round(end).astype(int).clip(first + 1, self._pool.size)
