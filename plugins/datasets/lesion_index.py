"""The lesion index that Huang et al. published."""

from functools import partial
from pathlib import Path

import numpy as np

from lcl_core.data.labels import FOLDER_SPLITS
from lcl_core.data.records import Mark, MarkSet
from lcl_core.errors import LclError
from lcl_core.imaging.picture import Crop, Facts
from lcl_core.interfaces.datasets import DatasetReader, Source

from .marks import Annotation, join, numbers
from .pickles import read_plain_pickle

_SIDE = 512


class LesionIndex(DatasetReader):
    """A pickle of `{split: {file: [boxes]}}` on the field of view stretched to 512 pixels."""

    general = True

    def read_marks(self, source: Source) -> MarkSet | None:
        file = source.path
        if file.suffix.lower() not in (".pkl", ".pickle"):
            return None
        index = read_plain_pickle(file)
        if not isinstance(index, dict) or not all(isinstance(v, dict) for v in index.values()):
            raise LclError(f"{file}: expected {{split: {{file name: [boxes]}}}}.")
        annotations = (
            Annotation(str(name), file, partial(_marks, boxes, file), FOLDER_SPLITS.get(split))
            for split, photos in index.items()
            for name, boxes in photos.items()
        )
        return join(annotations, source.images or file.parent)


def _marks(boxes: list[list[float]], file: Path, facts: Facts) -> list[Mark]:
    stretched = np.array([numbers(box, 4, file) for box in boxes], np.float32)
    crop = Crop(facts.crop.source, (0, 0, _SIDE, _SIDE))
    return [Mark("lesion", box) for box in crop.to_original(stretched).tolist()]
