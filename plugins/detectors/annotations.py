"""Boxes that the user already has."""

from collections.abc import Sequence

import numpy as np
import torch

from lcl_core.data.records import Boxes
from lcl_core.imaging.picture import Picture, Preprocessing
from lcl_core.interfaces.detectors import Detector, DetectorState, Example
from lcl_core.toolkit.basics import MOST_DIFFERENT, distances, pack
from lcl_core.training.runtime import Job, Runtime


class Annotations(Detector):
    """Recalls the marks of a photograph, under whatever name or size it comes back."""

    generalises = False

    @property
    def preprocessing(self) -> Preprocessing:
        # Only the fingerprint and the crop are used, so the pixels may be few.
        return Preprocessing(size=64)

    def fit(self, examples: Sequence[Example], classes: list[str], job: Job) -> DetectorState:
        arrays = {
            "fingerprints": pack([each.item.facts.fingerprint for each in examples]),
            "offsets": np.cumsum([0] + [len(each.boxes) for each in examples]),
            "boxes": np.concatenate([each.boxes.xyxy for each in examples]),
            "labels": np.concatenate([each.boxes.labels for each in examples]),
        }
        return DetectorState(classes, weights={k: torch.tensor(v) for k, v in arrays.items()})

    def restore(self, state: DetectorState, runtime: Runtime) -> None:
        arrays = {name: tensor.numpy() for name, tensor in state.weights.items()}
        self._fingerprints, self._offsets = arrays["fingerprints"], arrays["offsets"]
        scores = np.ones(len(arrays["labels"]), np.float32)
        self._boxes = Boxes(arrays["boxes"], arrays["labels"], scores)
        self._rows = {each.tobytes().hex(): row for row, each in enumerate(self._fingerprints)}

    def detect(self, picture: Picture) -> Boxes:
        row = self._rows.get(picture.facts.fingerprint)
        if row is None:
            apart = distances(self._fingerprints, pack([picture.facts.fingerprint]))
            if apart.min() > MOST_DIFFERENT:
                return Boxes.certain([])
            row = int(apart.argmin())
        return self._boxes[np.arange(self._offsets[row], self._offsets[row + 1])]
