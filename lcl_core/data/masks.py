"""Turns lesion masks into boxes."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.mask_colours import Mask, open_mask
from lcl_core.data.records import Mark, MarkedPhoto, Photo
from lcl_core.data.scale import plain
from lcl_core.errors import LclError
from lcl_core.imaging.connected import components as components
from lcl_core.imaging.picture import Facts

_VESSELS = re.compile("(blood)?vessels?")


@dataclass(frozen=True)
class Layer:
    """Where one class is in a mask."""

    lesion: str
    region: NDArray[np.bool_]
    certain: bool = True


#: A file, and how to read its layers.
MaskFile = tuple[Path, Callable[[Path], Iterable[Layer]]]


def read_mask(path: Path) -> NDArray[np.bool_]:
    """True where a mask is not background."""
    return foreground(open_mask(path))


def foreground(mask: Mask) -> NDArray[np.bool_]:
    """A soft edge is cut at half the strength of the faintest paint."""
    if not mask.is_soft:
        return mask.where(np.ones(len(mask.places), bool))
    if len(paints := mask.paints([])) > 1:
        return mask.where(mask.painted(paints) >= 0)
    return mask.where(2 * mask.strengths > mask.strengths.max())


def is_vessel(name: str) -> bool:
    return bool(_VESSELS.fullmatch(plain(name)))


def one_lesion(path: Path, lesion: str) -> MaskFile:
    return path, lambda file: [Layer(lesion, read_mask(file))]


def masked_photo(photo: Photo, masks: Mapping[str, Path]) -> MarkedPhoto:
    """`masks` maps lesion names to files. A lesion with no file is absent from the photograph."""
    vessels = next((path for name, path in masks.items() if is_vessel(name)), None)
    lesions = [one_lesion(path, name) for name, path in masks.items() if path != vessels]
    return layered_photo(photo, lesions, vessels)


def layered_photo(
    photo: Photo, masks: Sequence[MaskFile], vessels: Path | None, maps: Sequence[Path] = ()
) -> MarkedPhoto:
    """`maps` are the files that name the masks' classes."""

    def read(facts: Facts) -> list[Mark]:
        marks = []
        for path, layers in masks:
            for layer in layers(path):
                height, width = layer.region.shape
                across, down = facts.width / width, facts.height / height
                if abs(across / down - 1) > 0.02:
                    raise LclError(
                        f"{path}: is {width}x{height}, which is not the shape of "
                        f"{photo.path} ({facts.width}x{facts.height})."
                    )
                scale, certain = [across, down] * 2, layer.certain
                marks += [
                    Mark(layer.lesion, np.multiply(box, scale).tolist(), shape, certain=certain)
                    for box, shape in ([] if is_vessel(layer.lesion) else components(layer.region))
                ]
        return marks

    files = [*(path for path, _ in masks), *filter(None, [vessels]), *maps]
    return MarkedPhoto(photo, files, read, vessels)
