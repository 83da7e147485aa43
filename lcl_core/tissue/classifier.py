"""A fitted tissue model, whichever plugin made it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcl_core.errors import LclError
from lcl_core.imaging.picture import Picture, Preprocessing
from lcl_core.interfaces.tissue_models import LEAST_PER_CLASS, TissueModel
from lcl_core.support.seeds import derive
from lcl_core.tissue.config import TissueConfig
from lcl_core.tissue.patches import PatchSet
from lcl_core.tissue.sites import cut, inside_retina
from lcl_core.training.runtime import Job, Runtime


@dataclass(frozen=True)
class TissueClassifier:
    plugin: TissueModel
    classes: list[str]
    config: TissueConfig

    @property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing(size=self.config.patches.size)

    def map(self, picture: Picture, stride: int = 8) -> NDArray[np.float32]:
        return class_maps(
            self.plugin, len(self.classes), picture, self.config.patches.patch_size, stride
        )


def class_maps(
    model: TissueModel, classes: int, picture: Picture, side: int, stride: int
) -> NDArray[np.float32]:
    """(rows, columns, classes): cell (r, c) is centred on pixel `stride * (c, r) + stride // 2`.

    A cell whose patch would reach outside the retina is 0 for every class.
    """
    inside = inside_retina(picture.pixels, side)[stride // 2 :: stride, stride // 2 :: stride]
    maps = np.zeros((*inside.shape, classes), np.float32)
    cells = np.argwhere(inside)
    for block in np.split(cells, range(4096, len(cells), 4096)) if len(cells) else ():
        patches = cut(picture.pixels, block[:, ::-1] * stride + stride // 2, side)
        maps[block[:, 0], block[:, 1]] = model.probabilities(patches, quick=True)
    return maps


def fitting_job(config: TissueConfig, folder: Path) -> Job:
    return Job(Runtime(), folder, derive(config.seed, "tissue"))


def fit_patches(
    model: TissueModel, patches: PatchSet, job: Job
) -> tuple[list[str], dict[str, Any]]:
    """The class names, and the weights."""
    counts = patches.counts
    if len(counts) < 2 or min(counts.values()) < LEAST_PER_CLASS:
        raise LclError(
            f"A tissue model needs two or more classes with {LEAST_PER_CLASS} training patches "
            f"each, and there are {counts or 'none'}. Add patches, or ignore a class."
        )
    labels, photographs = (
        np.unique(e, return_inverse=True)[1] for e in (patches.classes, patches.photographs)
    )
    return list(counts), model.fit(patches.pixels, labels, photographs, job)
