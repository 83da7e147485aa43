"""A trained detector, whichever plugin made it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from lcl_core import registry
from lcl_core.data.findings import Findings, Masks
from lcl_core.data.records import Boxes
from lcl_core.data.regions import LESION, painted, regions
from lcl_core.data.seen import Seen
from lcl_core.errors import LclError
from lcl_core.imaging.picture import Facts, Picture, Preprocessing
from lcl_core.interfaces.detectors import Detector, DetectorState, MaskDetector
from lcl_core.models.encoder import under
from lcl_core.models.folder import ModelFolder, open_model, save_model
from lcl_core.training.host import throwaway_weights
from lcl_core.training.runtime import Runtime

#: Starts the names of a detector's weights among a grader's.
PART = "detector."


@dataclass(frozen=True)
class StoredDetector:
    plugin: str
    options: dict[str, Any]
    state: DetectorState

    @classmethod
    def open(cls, path: Path) -> "StoredDetector":
        """From a model folder, or from another program's checkpoint that a plugin knows."""
        if not path.is_file():
            folder = open_detector(path)
            return cls.within(folder, folder.weights())
        for name, plugin in registry.working("detectors"):
            if adopted := plugin.adopt(path):
                return cls(name, *adopted)
        raise LclError(f"{path}: is neither a detector's folder nor a checkpoint of a known kind.")

    @classmethod
    def within(cls, folder: ModelFolder, weights: dict[str, Tensor]) -> "StoredDetector":
        """The detector of a detector's folder, or of a grader's."""
        about = described(folder)
        own = weights if folder.kind == "detector" else under(PART, weights)
        state = DetectorState(about["classes"], about["settings"], own)
        return cls(about["plugin"], about["options"], state)

    def description(self) -> dict[str, Any]:
        plugin = registry.create(Detector, self.plugin, self.options)
        return {
            "plugin": self.plugin,
            "options": self.options,
            "preprocessing": plugin.preprocessing.dump(),
            "classes": self.state.classes,
            "settings": self.state.settings,
        }

    def save(self, path: Path, made: dict[str, Any], seen: Seen) -> ModelFolder:
        description = self.description() | {"made": made}
        return save_model(path, "detector", description, self.state.weights, seen)


def open_detector(path: Path) -> ModelFolder:
    """A detector's folder, or that of a grader which has one inside."""
    folder = open_model(path, "detector", "grader")
    if folder.kind == "grader" and "detector" not in folder.description:
        raise LclError(f"{path}: has a grader that uses no detector, and no detector beside it.")
    return folder


def described(folder: ModelFolder) -> Any:
    """The `description` of the detector in such a folder."""
    return folder if folder.kind == "detector" else folder["detector"]


class LesionDetector:
    def __init__(self, stored: StoredDetector, runtime: Runtime) -> None:
        self.classes = stored.state.classes
        self._plugin = registry.create(Detector, stored.plugin, stored.options)
        with throwaway_weights():
            self._plugin.restore(stored.state, runtime)

    @property
    def preprocessing(self) -> Preprocessing:
        return self._plugin.preprocessing

    @property
    def outlines(self) -> bool:
        """Whether its maps are masks, and not only painted boxes."""
        return isinstance(self._plugin, MaskDetector)

    def find(self, picture: Picture) -> Boxes:
        """Boxes in pixels of the upright original, best first."""
        return _in_original(self._plugin.detect(picture), picture.facts)

    def findings(self, picture: Picture) -> Findings:
        size = len(picture.pixels)
        if isinstance(self._plugin, MaskDetector):
            maps = self._plugin.maps(picture)
            boxes = regions(maps, size)
        else:
            boxes = self._plugin.detect(picture)
            maps = painted(boxes, len(self.classes), size)
        return Findings(_in_original(boxes, picture.facts), maps, picture.facts, size)

    def shown(self, findings: Findings, least: float = LESION) -> Boxes | Masks:
        """What to draw of them."""
        return (
            findings.masks(least)
            if self.outlines
            else findings.boxes[findings.boxes.scores >= least]
        )


def _in_original(found: Boxes, facts: Facts) -> Boxes:
    limits = np.array([facts.width, facts.height] * 2, np.float32)
    found = found.moved(facts.crop.to_original(found.xyxy).clip(0, limits))
    found = found[found.have_area()]
    return found[np.argsort(-found.scores, kind="stable")]
