"""A fitted tissue model, whichever plugin made it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.sources import StrPath
from lcl_core.errors import LclError
from lcl_core.files import write_text
from lcl_core.imaging.picture import Picture, Preprocessing
from lcl_core.interfaces.tissue_models import LEAST_PER_CLASS, TissueModel
from lcl_core.models.card import CARD, model_card
from lcl_core.models.folder import open_model, save_model
from lcl_core.outputs import claimed, require_outside
from lcl_core.pipeline.context import provenance
from lcl_core.progress import log
from lcl_core.seeds import derive
from lcl_core.tissue.config import TissueConfig, load_tissue_config
from lcl_core.tissue.patches import PatchSet
from lcl_core.tissue.sites import cut, inside_retina
from lcl_core.tissue.sources import load_patches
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


def fit_tissue(
    data: StrPath,
    out: StrPath,
    config: StrPath = "tuned",
    *,
    extra: StrPath | None = None,
    settings: Mapping[str, Any] | None = None,
) -> TissueClassifier:
    """Learns from the training part of `data`. `extra` lends the classes that `data` lacks."""
    loaded, out = load_tissue_config(str(config), settings), Path(out)
    require_outside(out, [Path(each) for each in (data, extra) if each])
    with claimed(out, "tissue"):
        patches = load_patches(Path(data), loaded)
        own = set(patches.counts)
        if extra:
            patches += load_patches(Path(extra), loaded, wanted=lambda name: name not in own)
        for note in patches.notes:
            log.warning("%s", note)
        drawing = loaded.patches.model_copy(update={"patch_size": patches.pixels.shape[1]})
        loaded = loaded.model_copy(update={"patches": drawing})
        plugin: TissueModel = loaded.model.create()
        classes, weights = fit_patches(plugin, patches, fitting_job(loaded, out))
        description = {
            "config": loaded.dump(),
            "classes": classes,
            "borrowed": sorted(set(classes) - own),
            "preprocessing": Preprocessing(size=drawing.size).dump(),
            "made": provenance(
                {"patches": patches.counts, "model": loaded.model.recipe()},
                len(set(patches.photographs)),
            ),
        }
        folder = save_model(out, "tissue", description, weights, patches.seen | plugin.upstream())
        write_text(out / CARD, model_card(folder, {}))
    return load_tissue(out)


def load_tissue(path: StrPath) -> TissueClassifier:
    folder = open_model(Path(path), "tissue")
    config = TissueConfig.parse(folder["config"], str(path))
    plugin: TissueModel = config.model.create()
    plugin.restore(folder.weights(), Runtime())
    return TissueClassifier(plugin, folder["classes"], config)
