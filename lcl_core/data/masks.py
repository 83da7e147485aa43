"""Turns lesion masks into boxes."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from lcl_core.data.records import Mark, MarkedPhoto, Photo
from lcl_core.data.scale import plain
from lcl_core.errors import LclError
from lcl_core.imaging.decode import FORMATS, BadPhoto, require_within_limit
from lcl_core.imaging.picture import Facts

_VESSELS = re.compile("(blood)?vessels?")


def read_mask(path: Path) -> NDArray[np.bool_]:
    """True where a mask is not black."""
    try:
        with Image.open(path, formats=FORMATS) as image:
            require_within_limit(*image.size)
            ImageOps.exif_transpose(image, in_place=True)
            levels = _levels(image)
            lossy = image.format == "JPEG"
    except (OSError, ValueError, BadPhoto, Image.DecompressionBombError) as error:
        raise LclError(f"{path}: this mask cannot be read ({error}).") from error
    # JPEG leaves faint ripples around every shape.
    return levels > (max(levels.max() // 2, 8) if lossy else 0)


def _levels(image: Image.Image) -> NDArray[np.integer]:
    if image.mode == "P":
        palette = np.zeros(256, np.uint8)
        colours = np.reshape(image.getpalette() or [], (-1, 3)).max(axis=1)
        palette[: len(colours)] = colours
        return np.asarray(image.point(palette.tolist()))
    if len(image.getbands()) == 1:
        return np.asarray(image)
    *colours_, alpha = (np.asarray(band) for band in image.convert("RGBA").split())
    levels: NDArray[np.integer] = np.maximum.reduce(colours_) * (alpha > 0)
    return levels


def components(mask: NDArray[np.bool_]) -> list[tuple[list[int], NDArray[np.bool_]]]:
    """The box of each 8-connected component, and which pixels of the box it fills."""
    from scipy import ndimage

    # Masks are nearly empty. One empty line keeps two components apart as well as many do.
    rows, columns = (
        np.flatnonzero(used | np.roll(used, 1)) for used in (mask.any(axis=1), mask.any(axis=0))
    )
    if not len(rows):
        return []
    numbered, _ = ndimage.label(mask[rows][:, columns], structure=np.ones((3, 3)))
    found = []
    for number, (y, x) in enumerate(ndimage.find_objects(numbered), start=1):
        box = (columns[x.start], rows[y.start], columns[x.stop - 1] + 1, rows[y.stop - 1] + 1)
        found.append(([int(edge) for edge in box], numbered[y, x] == number))
    return found


def masked_photo(photo: Photo, masks: Mapping[str, Path]) -> MarkedPhoto:
    """`masks` maps lesion names to files. A lesion with no file is absent from the photograph."""

    vessels = next((path for name, path in masks.items() if _VESSELS.fullmatch(plain(name))), None)
    lesions = {name: path for name, path in masks.items() if path != vessels}

    def read(facts: Facts) -> list[Mark]:
        marks = []
        for lesion, path in lesions.items():
            mask = read_mask(path)
            across, down = facts.width / mask.shape[1], facts.height / mask.shape[0]
            if abs(across / down - 1) > 0.02:
                raise LclError(
                    f"{path}: is {mask.shape[1]}x{mask.shape[0]}, which is not the shape of "
                    f"{photo.path} ({facts.width}x{facts.height})."
                )
            scale = [across, down] * 2
            marks += [
                Mark(lesion, np.multiply(box, scale).tolist(), shape)
                for box, shape in components(mask)
            ]
        return marks

    return MarkedPhoto(photo, list(masks.values()), read, vessels)
