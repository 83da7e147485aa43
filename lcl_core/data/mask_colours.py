"""Separates a mask's background from its regions, and the regions by their colours."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from lcl_core.errors import LclError
from lcl_core.imaging.decode import FORMATS, BadPhoto, require_within_limit

#: A grey level or an index n is (n, n, n).
Colour = tuple[int, ...]
#: Levels up to this are numbers of classes. They are too faint to be paint.
FAINT = 32
#: JPEG moves a colour by up to this much.
_SAME = 40
#: So many pixels of one shade are no accident.
_WIDE = 100
MOST_CLASSES = 20
_TRANSPARENT = 1 << 24
_AROUND = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x]


@dataclass
class Mask:
    """The pixels that are not background, as flat places in an array of `shape`."""

    shape: tuple[int, int]
    places: NDArray[np.intp]
    #: Which of `colours` each has.
    kinds: NDArray[np.intp]
    #: (n, 3), and their numbers in the palette if there is one.
    colours: NDArray[np.int64]
    indices: NDArray[np.int64] | None
    background: NDArray[np.int64]
    lossy: bool

    def where(self, chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """An array of the mask's shape, from a choice among `places`."""
        result = np.zeros(self.shape, bool)
        result.flat[self.places[chosen]] = True
        return result

    @cached_property
    def strengths(self) -> NDArray[np.int64]:
        """How far each pixel is from the background."""
        return np.abs(self.colours - self.background).max(axis=1)[self.kinds]

    @cached_property
    def _around(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The least and the greatest strength among each pixel's neighbours."""
        width = self.shape[1] + 2
        padded = np.zeros((self.shape[0] + 2) * width, np.int32)
        at = self.places + 2 * (self.places // self.shape[1]) + width + 1
        padded[at] = self.strengths
        neighbours = np.array([padded[at + y * width + x] for y, x in _AROUND])
        return neighbours.min(axis=0), neighbours.max(axis=0)

    @cached_property
    def is_soft(self) -> bool:
        """Whether edges are anti-aliased or rippled, so that most colours are only blends."""
        if self.lossy or len(self.colours) < 2:
            return self.lossy and len(self.colours) > 0
        if ((self.colours <= FAINT) | (self.colours == 255)).all() and len(self.colours) < 12:
            return False
        on_a_slope = self._around[1] > self.strengths
        blends = np.bincount(self.kinds, on_a_slope) > 0.75 * np.bincount(self.kinds)
        return bool(blends.mean() >= 0.5) and self.strengths.max() > FAINT

    def paints(self, known: list[Colour]) -> list[Colour]:
        """The colours that a soft mask was painted in, other than those `known`."""
        least, greatest = self._around
        # JPEG's ripples reach a fifth of an edge's height.
        floor = max(FAINT, self.strengths.max() // 5)
        flat = (least > floor) & (greatest - least <= _SAME // 4)
        counts = np.bincount(self.kinds[flat], minlength=len(self.colours))
        seen = np.argsort(-counts)[: np.count_nonzero(counts)]
        found, colours, counts = list(known), self.colours[seen], counts[seen]
        while len(found) <= MOST_CLASSES + len(known):
            gaps = np.abs(colours[:, None] - np.reshape(found, (-1, 3))).max(axis=2)
            colours, counts = (each[(gaps > _SAME).all(axis=1)] for each in (colours, counts))
            if not len(colours):
                break
            alike = np.abs(colours - colours[0]).max(axis=1) <= _SAME // 4
            # JPEG keeps brightness sharp and smears hue, so a small region is a paler shade.
            is_shade = any(self._likeness(colours[0], paint) > 0.95 for paint in found)
            is_grey = np.ptp(colours[0]) <= _SAME // 4
            if not is_shade or counts[alike].sum() >= (_WIDE // 10 if is_grey else _WIDE):
                found.append(tuple(colours[0].tolist()))
            colours, counts = colours[~alike], counts[~alike]
        # A region too small to be flat anywhere shows its hue, but not its full strength.
        peaks = (
            (self.strengths >= greatest)
            & (2 * self.strengths > self.strengths.max())
            & (self.strengths > floor)
        )
        for kind in dict.fromkeys(self.kinds[peaks][np.argsort(-self.strengths[peaks])].tolist()):
            if all(self._likeness(self.colours[kind], paint) < 0.77 for paint in found):
                found.append(tuple(self.colours[kind].tolist()))
        return found[len(known) :]

    def painted(self, paints: list[Colour]) -> NDArray[np.intp]:
        """For each pixel of a soft mask, which paint covers at least half of it; -1 if none."""
        from scipy import ndimage, spatial

        table = np.array(paints)
        full = np.abs(table - self.background).max(axis=1)
        result = np.full(len(self.places), -1)
        inked = np.flatnonzero(2 * self.strengths >= full.min())
        if not len(inked):
            return result
        gaps = np.abs(self.colours[:, None] - table).max(axis=2)
        likeness = np.array([self._likeness(self.colours, paint) for paint in paints]).T
        # Hue decides, and among shades of one hue the nearest.
        nearest = np.where(likeness >= likeness.max(axis=1, keepdims=True) - 0.01, gaps, 1 << 30)
        kinds, strengths = self.kinds[inked], self.strengths[inked]
        own = nearest.argmin(axis=1)[kinds]
        least, greatest = (each[inked] for each in self._around)
        sure = (greatest - least <= _SAME) & (gaps[kinds, own] <= _SAME)
        # An edge passes through other paints' colours, so it follows the nearest sure pixel.
        numbered, _ = ndimage.label(self.where(2 * self.strengths >= full.min()), np.ones((3, 3)))
        regions = numbered.flat[self.places[inked]]
        order = np.lexsort((-strengths, regions))
        strongest = order[np.unique(regions[order], return_index=True)[1]]
        sure[strongest] |= np.bincount(regions, sure)[1:] == 0
        points = np.c_[*np.divmod(self.places[inked], self.shape[1]), regions * 1e6]
        own[~sure] = own[sure][spatial.KDTree(points[sure]).query(points[~sure])[1]]
        result[inked] = np.where(2 * strengths >= full[own], own, -1)
        return result

    def _likeness(self, colours: NDArray[np.int64], paint: Colour) -> NDArray[np.float64]:
        """The cosine between their directions from the background."""
        a, b = colours - self.background, np.array(paint) - self.background
        return a @ b / np.maximum(np.linalg.norm(a, axis=-1) * np.linalg.norm(b), 1e-9)


def open_mask(path: Path) -> Mask:
    try:
        with Image.open(path, formats=FORMATS) as image:
            require_within_limit(*image.size)
            lossy = image.format in ("JPEG", "MPO")
            ImageOps.exif_transpose(image, in_place=True)
            codes, palette = _codes(image)
    except (OSError, ValueError, BadPhoto, Image.DecompressionBombError) as error:
        raise LclError(f"{path}: this mask cannot be read ({error}).") from error

    def colours(values: NDArray[np.int64]) -> NDArray[np.int64]:
        if palette is not None:
            return palette[values]
        shifted = (values[:, None] >> [0, 8, 16]) & 255
        return shifted if codes.dtype == np.uint32 else np.repeat(values[:, None], 3, axis=1)

    background, drawn = _background(codes, lossy)
    places = np.flatnonzero(drawn)
    values, kinds = np.unique(codes.flat[places], return_inverse=True)
    values = values.astype(np.int64)
    indices = None if palette is None else values
    ground = colours(np.array([background]))[0]
    mask = Mask(drawn.shape, places, kinds, colours(values), indices, ground, lossy)
    if lossy and len(places) and mask.strengths.max() <= 8:
        raise LclError(f"{path}: JPEG has blurred this mask's faint levels. Export it as PNG.")
    return mask


def _codes(image: Image.Image) -> tuple[NDArray[np.integer], NDArray[np.int64] | None]:
    """One number a pixel, and the palette if they are its indices. uint32 is packed RGB."""
    if image.mode == "P":
        palette = np.repeat(np.arange(256)[:, None], 3, axis=1)
        given = np.reshape(image.getpalette() or [], (-1, 3))
        used = [index for _, index in image.getcolors() or [] if isinstance(index, int)]
        # A palette that gives two used indices one colour says nothing.
        if max(used) < len(given) and len(np.unique(given[used], axis=0)) == len(used):
            palette[: len(given)] = given
        return np.asarray(image), palette
    if image.mode == "F":
        levels = np.nan_to_num(np.asarray(image))
        return np.rint(levels * (255 if levels.max() <= 1 else 1)).astype(np.int32), None
    if len(image.getbands()) == 1:
        return np.asarray(image.convert("L") if image.mode == "1" else image), None
    pixels = np.asarray(image.convert("RGBA"))
    alpha, codes = pixels[..., 3], pixels.view("<u4")[..., 0] & 0xFFFFFF
    # Some programs leave a whole mask transparent, and mean only its colours.
    if alpha.any():
        codes[alpha <= alpha.max() // 2] = _TRANSPARENT
    return codes, None


def _background(codes: NDArray[np.integer], lossy: bool) -> tuple[int, NDArray[np.bool_]]:
    """The border's colour is background, and so is one that fills the field of view."""
    outer = _commonest(np.concatenate([codes[0], codes[-1], codes[:, 0], codes[:, -1]]))
    drawn = codes != outer
    if 3 * np.count_nonzero(drawn) > codes.size:
        inner = _commonest(codes[::4, ::4][drawn[::4, ::4]])
        filled = codes == inner
        # Where it is the only other colour, it may be one very large lesion.
        if np.count_nonzero(filled) > codes.size / (2 if (filled == drawn).all() else 3):
            from scipy import ndimage

            # The rim between the two is a blend of them.
            return inner, ndimage.minimum_filter(drawn, 17 if lossy else 5) & ~filled
    return outer, drawn


def _commonest(codes: NDArray[np.integer]) -> int:
    values, counts = np.unique(codes, return_counts=True)
    return int(values[counts.argmax()]) if len(values) else 0
