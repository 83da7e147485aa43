"""The page of `lcl tissue evaluate`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from numpy.typing import NDArray

from lcl_core.files import write_text
from lcl_core.report.page import embedded, render
from lcl_core.report.plots import as_image, lines
from lcl_core.tissue.classifier import TissueClassifier
from lcl_core.tissue.evaluation import Trial

_ACROSS = 12


def write_tissue_report(
    path: Path, classifier: TissueClassifier, trials: Mapping[str, Trial], metrics: dict[str, Any]
) -> None:
    rocs = {}
    for name, trial in trials.items():
        if trial.curves:
            rocs[name] = as_image(lines(trial.curves, "1 - specificity", "Sensitivity", unit=True))
    patches = next(iter(trials.values())).patches
    samples = {name: _strip(patches.pixels[patches.classes == name]) for name in patches.counts}
    atoms = {}
    if (dictionary := classifier.plugin.dictionary()) is not None:
        shades = dictionary / (np.abs(dictionary).max(axis=(2, 3), keepdims=True) + 1e-12) / 2 + 0.5
        coloured = matplotlib.colormaps["RdBu_r"](shades, bytes=True)[..., :3]
        atoms = {name: _strip(own) for name, own in zip(classifier.classes, coloured, strict=True)}
    write_text(path, render("tissue", metrics=metrics, rocs=rocs, samples=samples, atoms=atoms))


def _strip(tiles: NDArray[np.uint8]) -> str:
    shown = tiles[:_ACROSS].repeat(3, axis=1).repeat(3, axis=2)
    padding = ((0, _ACROSS - len(shown)), (0, 0), (0, 4), (0, 0))
    return embedded(np.hstack(list(np.pad(shown, padding, constant_values=255))))
