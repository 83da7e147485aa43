"""A trained detector, whichever plugin made it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lcl_core import registry
from lcl_core.data.records import Boxes
from lcl_core.data.seen import Seen
from lcl_core.errors import LclError
from lcl_core.imaging.picture import Picture, Preprocessing
from lcl_core.interfaces.detectors import Detector, DetectorState
from lcl_core.models.folder import ModelFolder, open_model, save_model
from lcl_core.training.runtime import Runtime


@dataclass(frozen=True)
class StoredDetector:
    plugin: str
    options: dict[str, Any]
    state: DetectorState

    @classmethod
    def open(cls, path: Path) -> "StoredDetector":
        """From a model folder, or from another program's checkpoint that a plugin knows."""
        if not path.is_file():
            folder = open_model(path, "detector")
            state = DetectorState(folder["classes"], folder["settings"], folder.weights())
            return cls(folder["plugin"], folder["options"], state)
        for name, plugin in registry.working("detectors"):
            if adopted := plugin.adopt(path):
                return cls(name, *adopted)
        raise LclError(f"{path}: is neither a detector's folder nor a checkpoint of a known kind.")

    def save(self, path: Path, made: dict[str, Any], seen: Seen) -> ModelFolder:
        description = {
            "plugin": self.plugin,
            "options": self.options,
            "preprocessing": registry.create(
                Detector, self.plugin, self.options
            ).preprocessing.dump(),
            "classes": self.state.classes,
            "settings": self.state.settings,
            "made": made,
        }
        return save_model(path, "detector", description, self.state.weights, seen)


class LesionDetector:
    def __init__(self, stored: StoredDetector, runtime: Runtime) -> None:
        self.classes = stored.state.classes
        self._plugin = registry.create(Detector, stored.plugin, stored.options)
        self._plugin.restore(stored.state, runtime)

    @property
    def preprocessing(self) -> Preprocessing:
        return self._plugin.preprocessing

    def find(self, picture: Picture) -> Boxes:
        """Boxes in pixels of the upright original, best first."""
        found, facts = self._plugin.detect(picture), picture.facts
        limits = np.array([facts.width, facts.height] * 2, np.float32)
        found = found.moved(facts.crop.to_original(found.xyxy).clip(0, limits))
        found = found[found.have_area()]
        return found[np.argsort(-found.scores, kind="stable")]
