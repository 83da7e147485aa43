"""Finds the part of a photograph that shows the retina."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lcl_core.imaging.ranks import percentile

_THUMBNAIL_SIDE = 160
#: A row or column belongs to the field if it holds this share of the longest one. Labels and
#: notches hold less, and a circle loses a third of a percent of its width.
_LEAST_CHORD = 0.12
BRIGHTEST_BLACK = 24

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class FieldOfView:
    #: Left, top, right and bottom, in pixels of the image that was searched.
    box: Box
    #: The image at 1/`factor` scale, (3, h, w), and which of its pixels show retina, (h, w).
    thumbnail: NDArray[np.uint8]
    mask: NDArray[np.bool_]
    factor: int
    on_black: bool

    @property
    def thumbnail_box(self) -> Box:
        left, top, right, bottom = (edge / self.factor for edge in self.box)
        return left, top, right, bottom


def find_field_of_view(image: Image.Image) -> FieldOfView:
    factor = max(1, min(image.size) // _THUMBNAIL_SIDE)
    thumbnail = _planes(image.reduce(factor))
    background = _background(thumbnail)
    contrast = _contrast(thumbnail, background)
    threshold = _threshold(contrast)
    mask = contrast > threshold

    def extent(axis: int) -> tuple[int, int]:
        """Found on the thumbnail, then to the pixel on a strip of the image at each end."""
        chords = _chords(mask, axis)
        least = _LEAST_CHORD * chords.max()
        start, stop = _heaviest_stretch(chords, least)
        np.moveaxis(mask, axis, 1)[np.r_[:start, stop : len(chords)]] = False
        ends = []
        for edge, side in ((start, 0), (stop, 1)):
            strip = [0, 0, image.width, image.height]
            strip[axis] = max(0, (edge - 1) * factor)
            strip[axis + 2] = min(image.size[axis], (edge + 1) * factor)
            pixels = _planes(image.crop((strip[0], strip[1], strip[2], strip[3])))
            fine = _chords(_contrast(pixels, background) > threshold, axis)
            ends.append(strip[axis] + _heaviest_stretch(fine, least * factor)[side])
        return ends[0], max(ends[1], ends[0] + 1)

    (left, right), (top, bottom) = extent(0), extent(1)
    box = (left, top, right, bottom)
    return FieldOfView(box, thumbnail, fill_rows(mask), factor, _is_black(background))


def _planes(image: Image.Image) -> NDArray[np.uint8]:
    return np.asarray(image).transpose(2, 0, 1).copy()


def _background(thumbnail: NDArray[np.uint8]) -> NDArray[np.int16]:
    """The neutral colour that the corners share, or black if the retina fills the frame."""
    ends = np.r_[0:3, -3:0]
    corners = thumbnail.take(ends, axis=1, mode="wrap").take(ends, axis=2, mode="wrap")
    pixels = corners.reshape(3, -1).astype(np.int16)
    colour: NDArray[np.int16] = np.median(pixels, axis=1).astype(np.int16)
    shared = (np.abs(pixels - colour[:, None]).max(axis=0) <= 6).mean() >= 0.6
    return colour if shared and np.ptp(colour) <= 12 else np.zeros(3, np.int16)


def _is_black(background: NDArray[np.int16]) -> bool:
    return bool(background.max() <= BRIGHTEST_BLACK)


def _contrast(planes: NDArray[np.uint8], background: NDArray[np.int16]) -> NDArray[np.int16]:
    difference = planes - background[:, None, None]
    # Darker than a black background is padding, not retina.
    contrast: NDArray[np.int16] = (difference if _is_black(background) else abs(difference)).max(0)
    return contrast


def _threshold(contrast: NDArray[np.int16]) -> float:
    """The lowest threshold that raising a step does not move the outline.

    The aperture is a sharp edge, whereas a halo around it fades. If the outline never rests, the
    retina fades into shadow, and the lowest threshold keeps all of it.
    """
    brightness = percentile(contrast[::4, ::4], 95)
    ladder = [max(2.0, float(share * brightness)) for share in (0.03, 0.06, 0.1, 0.15, 0.22, 0.3)]
    previous, nearly_at_rest = None, None
    for threshold in ladder:
        mask = contrast > threshold
        profiles = (_chords(mask, 0), _chords(mask, 1))
        outline = np.array([_heaviest_stretch(p, _LEAST_CHORD * p.max()) for p in profiles])
        # An outline that fills the frame may be the halo's, cut off by the frame.
        if previous is not None and profiles[0].sum() < 0.97 * mask.size:
            movement = abs(outline - previous).max()
            if movement <= 1:
                return threshold
            if movement <= 3:
                nearly_at_rest = nearly_at_rest or threshold
        previous = outline
    return nearly_at_rest or ladder[0]


def _chords(mask: NDArray[np.bool_], axis: int) -> NDArray[np.int32]:
    return mask.view(np.uint8).sum(axis=axis, dtype=np.int32)


def _heaviest_stretch(chords: NDArray[np.int32], least: float) -> tuple[int, int]:
    """Of the unbroken stretches of chords above `least`; everything, if there is none."""
    inside = np.concatenate([[False], chords > least, [False]])
    stretches = np.flatnonzero(inside[1:] != inside[:-1]).reshape(-1, 2)
    if not len(stretches):
        return 0, len(chords)
    start, stop = max(stretches, key=lambda ends: chords[ends[0] : ends[1]].sum())
    return int(start), int(stop)


def radii(shape: tuple[int, ...]) -> NDArray[np.float64]:
    """0 at a box's centre, and 1 at the middle of its sides."""
    down, across = (np.linspace(-1, 1, side) ** 2 for side in shape)
    return np.sqrt(across + down[:, None])


def fill_rows(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The field is convex, so retina of the background's colour is still inside it."""
    from_left = np.logical_or.accumulate(mask, axis=1)
    from_right = np.logical_or.accumulate(mask[:, ::-1], axis=1)[:, ::-1]
    return from_left & from_right
