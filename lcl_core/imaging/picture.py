"""The one preprocessing function, shared by training, grading and detection."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field

from lcl_core.imaging.decode import MAX_BYTES, BadPhoto, Decoded, decode, from_memory
from lcl_core.imaging.field_of_view import Box, FieldOfView, find_field_of_view
from lcl_core.imaging.fingerprint import fingerprint
from lcl_core.imaging.quality import vet
from lcl_core.imaging.several import require_one_retina
from lcl_core.options import Options

#: A JPEG's field of view is looked for at this size or more, whatever size is wanted in the end.
_SEARCH_SIDE = 320

PhotoInput = Path | Image.Image | NDArray[np.generic]


class Preprocessing(Options):
    size: int = Field(512, ge=32, le=4096)
    #: `pad` keeps the field of view's proportions; `stretch` fills the square with it.
    fit: Literal["pad", "stretch"] = "pad"


@dataclass(frozen=True, slots=True)
class Crop:
    """The `source` box of the upright original fills the `target` box of the prepared square."""

    source: Box
    target: Box

    def to_prepared(self, boxes: NDArray[np.float32]) -> NDArray[np.float32]:
        return _map_boxes(boxes, self.source, self.target)

    def to_original(self, boxes: NDArray[np.float32]) -> NDArray[np.float32]:
        return _map_boxes(boxes, self.target, self.source)


@dataclass(frozen=True, slots=True)
class Facts:
    """What is learnt from looking at a usable photograph."""

    digest: str
    fingerprint: str
    width: int
    height: int
    crop: Crop
    doubt: str | None


@dataclass(frozen=True, eq=False)
class Picture:
    #: (size, size, 3), RGB.
    pixels: NDArray[np.uint8]
    facts: Facts


def prepare_picture(photograph: PhotoInput, preprocessing: Preprocessing) -> Picture:
    """Crops a photograph to its field of view and resizes it. Raises `BadPhoto`."""
    data = _read(photograph) if isinstance(photograph, Path) else b""
    size = preprocessing.size
    decoded = (
        decode(data, max(_SEARCH_SIDE, size))
        if isinstance(photograph, Path)
        else from_memory(photograph)
    )
    field = find_field_of_view(decoded.image)
    require_one_retina(decoded, field)
    doubt = vet(field)
    source = _scaled(field.box, decoded.image.size, (decoded.width, decoded.height))
    sides = (source[2] - source[0], source[3] - source[1])
    longest = max(sides) if preprocessing.fit == "pad" else min(sides)
    needed = int(np.ceil(min(decoded.width, decoded.height) * min(1, size / longest)))
    # A field of view that is small in its frame needs a finer decoding.
    if min(decoded.image.size) < needed:
        decoded = decode(data, needed)
    crop = Crop(source, _target(sides, preprocessing))
    digest = hashlib.sha256(data).hexdigest()[:32]
    facts = Facts(digest, fingerprint(field), decoded.width, decoded.height, crop, doubt)
    return Picture(_resample(decoded, field, crop, size), facts)


def try_picture(photograph: PhotoInput, preprocessing: Preprocessing) -> Picture | BadPhoto:
    try:
        return prepare_picture(photograph, preprocessing)
    except BadPhoto as bad:
        # A fresh error: the caught one's traceback would keep the decoded pixels alive.
        return BadPhoto(bad.status, str(bad))


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadPhoto("too_large", f"more than the limit of {MAX_BYTES >> 30} GB")
        return path.read_bytes()
    except OSError as error:
        raise BadPhoto("unreadable", error.strerror or str(error)) from error


def _target(sides: tuple[float, float], preprocessing: Preprocessing) -> Box:
    size = preprocessing.size
    if preprocessing.fit == "stretch":
        return 0, 0, size, size
    width, height = (max(1, round(side * size / max(sides))) for side in sides)
    left, top = (size - width) // 2, (size - height) // 2
    return left, top, left + width, top + height


def _resample(decoded: Decoded, field: FieldOfView, crop: Crop, size: int) -> NDArray[np.uint8]:
    left, top, right, bottom = (int(edge) for edge in crop.target)
    box = _scaled(crop.source, (decoded.width, decoded.height), decoded.image.size)
    shape = (right - left, bottom - top)
    retina = decoded.image.resize(shape, Image.Resampling.BILINEAR, box=box)
    inside = None
    if not field.on_black:
        mask = Image.fromarray(field.mask.astype(np.uint8) * 255)
        smooth = mask.resize(shape, Image.Resampling.BILINEAR, box=field.thumbnail_box)
        inside = smooth.point(lambda level: 255 * (level > 250))
    square = Image.new("RGB", (size, size))
    square.paste(retina, (left, top), inside)
    return np.asarray(square)


def _scaled(box: Box, old: tuple[int, int], new: tuple[int, int]) -> Box:
    left, top, right, bottom = (
        min(edge * new[axis % 2] / old[axis % 2], new[axis % 2]) for axis, edge in enumerate(box)
    )
    return left, top, right, bottom


def _map_boxes(boxes: NDArray[np.float32], old: Box, new: Box) -> NDArray[np.float32]:
    (old_start, old_end), (new_start, new_end) = np.reshape([old, new], (2, 2, 2))
    corners = (boxes.reshape(-1, 2, 2) - old_start) / (old_end - old_start)
    mapped = corners * (new_end - new_start) + new_start
    return np.asarray(mapped.reshape(-1, 4), np.float32)
