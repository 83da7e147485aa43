from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from lcl_core import options
from lcl_core.data.records import Boxes
from lcl_core.imaging.lighting import flatten
from lcl_core.imaging.picture import Picture, Preprocessing
from lcl_core.interfaces.detectors import Detector, DetectorState, Example
from lcl_core.training.runtime import Job, Runtime


class ScarTemplate(Detector):
    """Laser scars are alike, so correlation with the mean marked scar finds them."""

    class Options(options.Options):
        size: int = 256

    options: Options

    @property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing(size=self.options.size)

    def fit(self, examples: Sequence[Example], classes: list[str], job: Job) -> DetectorState:
        boxes = np.concatenate([each.boxes.xyxy for each in examples])
        radius = float(np.median(boxes[:, 2:] - boxes[:, :2])) / 2
        reach, patches = round(radius) + 2, []
        for example in examples:
            green = np.pad(_contrast(example.item.pixels()), reach)
            for x, y in example.boxes.xyxy.reshape(-1, 2, 2).mean(axis=1).astype(int):
                patches.append(green[y : y + 2 * reach + 1, x : x + 2 * reach + 1])
        template = np.mean(patches, axis=0)
        weights = {"template": torch.tensor(template / np.linalg.norm(template))}
        return DetectorState(classes[:1], {"radius": radius}, weights)

    def restore(self, state: DetectorState, runtime: Runtime) -> None:
        self._template, self._radius = state.weights["template"].numpy(), state.settings["radius"]

    def detect(self, picture: Picture) -> Boxes:
        green, side = _contrast(picture.pixels), len(self._template)
        energy = np.sqrt(ndimage.uniform_filter(green**2, side).clip(1)) * side
        match = ndimage.correlate(green, self._template) / energy
        rows, columns = np.nonzero((match == ndimage.maximum_filter(match, side)) & (match > 0.3))
        centres = np.stack([columns, rows], axis=1) + 0.5
        xyxy = np.hstack([centres - self._radius, centres + self._radius]).astype(np.float32)
        return Boxes(xyxy, np.zeros(len(rows), np.int64), match[rows, columns].clip(0, 1))


def _contrast(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    return flatten(pixels)[..., 1].astype(np.float32) - 128
