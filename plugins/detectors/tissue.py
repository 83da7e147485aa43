"""Finds lesions with a tissue model, with no deep detector."""

from collections.abc import Sequence

import numpy as np
from pydantic import PositiveInt
from scipy import ndimage

from lcl_core.data.records import Boxes
from lcl_core.imaging.picture import Picture, Preprocessing
from lcl_core.interfaces.detectors import Detector, DetectorState, Example
from lcl_core.interfaces.tissue_models import TissueModel
from lcl_core.toolkit.tissue import Drawing, TissueModelChoice, class_maps, fit_to_examples
from lcl_core.training.runtime import Job, Runtime


class TissueDetector(Detector):
    """Boxes at the peaks of a tissue model's class maps."""

    class Options(Drawing):
        model: TissueModelChoice = {"name": "lfm", "burn_in": 30, "draws": 10}  # type: ignore[assignment]
        per_class: PositiveInt = 400
        stride: PositiveInt = 6
        max_boxes: PositiveInt = 100

    options: Options
    trial_options = {"size": 192, "patch_size": 11, "per_class": 20, "least_area": 1}

    @property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing(size=self.options.size)

    def fit(self, examples: Sequence[Example], classes: list[str], job: Job) -> DetectorState:
        options = self.options
        names, weights = fit_to_examples(options.model.create(), examples, classes, options, job)
        sides = np.concatenate([e.boxes.xyxy[:, 2:] - e.boxes.xyxy[:, :2] for e in examples])
        labels = np.concatenate([example.boxes.labels for example in examples])
        large = sides.prod(axis=1) >= options.least_area
        lesions = [name for name in classes if name in names]
        settings = {
            "tissues": names,
            "sides": [
                float(np.median(sides[large & (labels == classes.index(n))])) for n in lesions
            ],
        }
        return DetectorState(lesions, settings, weights)

    def restore(self, state: DetectorState, runtime: Runtime) -> None:
        self._model: TissueModel = self.options.model.create()
        self._model.restore(state.weights, runtime)
        self._tissues = len(state.settings["tissues"])
        self._columns = [state.settings["tissues"].index(name) for name in state.classes]
        self._sides = np.array(state.settings["sides"])

    def detect(self, picture: Picture) -> Boxes:
        stride = self.options.stride
        maps = class_maps(self._model, self._tissues, picture, self.options.patch_size, stride)
        lesions = maps[..., self._columns]
        strength = lesions.max(axis=2, initial=0)
        peaks = np.argwhere((strength == ndimage.maximum_filter(strength, 3)) & (strength > 0.05))
        peaks = peaks[np.argsort(-strength[*peaks.T], kind="stable")[: self.options.max_boxes]]
        labels = lesions[*peaks.T].argmax(axis=1)
        centres, half = peaks[:, ::-1] * stride + stride // 2 + 0.5, self._sides[labels, None] / 2
        xyxy = np.hstack([centres - half, centres + half]).astype(np.float32)
        return Boxes(xyxy, labels, strength[*peaks.T].clip(0, 1))
