"""A picture's field of view at one small scale, whatever size it was prepared at."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from PIL import Image

from lcl_core.imaging.blur import Plane
from lcl_core.imaging.picture import Picture

#: The field's longer side. The larger vessels are about one pixel wide.
SIDE = 160


@dataclass(frozen=True)
class Survey:
    #: (3, h, w), from 0 to 255, in the proportions of the original's field.
    planes: Plane
    #: (h, w): 0 at the centre and 1 on the ellipse that fits the field's box.
    radius: Plane
    #: The variance, in squared pixels, of the blur that comes of having few pixels.
    softness: float


#: Quality and appearance both start from it. It lasts as long as its picture.
_SURVEYS: WeakKeyDictionary[Picture, Survey] = WeakKeyDictionary()


def survey(picture: Picture) -> Survey:
    if (known := _SURVEYS.get(picture)) is None:
        known = _SURVEYS[picture] = _survey(picture)
    return known


def _survey(picture: Picture) -> Survey:
    crop = picture.facts.crop
    sides = np.subtract(crop.source[2:], crop.source[:2])
    width, height = np.maximum(32, np.round(sides * SIDE / sides.max())).astype(int).tolist()
    image = Image.fromarray(picture.pixels)
    small = image.resize((width, height), Image.Resampling.BILINEAR, crop.target)
    across, down = ((np.arange(n, dtype=np.float32) + 0.5) * 2 / n - 1 for n in (width, height))
    # A triangular filter has a variance of a sixth of the coarser grid's squared step, and
    # the original's own pixels have half of that.
    original, prepared = SIDE / sides.max(), SIDE / len(picture.pixels)
    resized = 0 if prepared == 1 else max(1, prepared)
    softness = float(original**2 / 2 + max(original, prepared) ** 2 + resized**2) / 6
    planes = np.asarray(small).transpose(2, 0, 1).astype(np.float32, order="C")
    return Survey(planes, np.sqrt(across**2 + down[:, None] ** 2), softness)
