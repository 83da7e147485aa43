"""A trained detector, whichever plugin made it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from lcl_core import registry
from lcl_core.config.named_models import locate
from lcl_core.data.findings import Findings, Masks
from lcl_core.data.records import Boxes
from lcl_core.data.regions import LESION, Maps, painted, regions
from lcl_core.data.seen import Seen
from lcl_core.errors import LclError
from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.picture import Facts, PhotoInput, Picture, Preprocessing, try_picture
from lcl_core.inference.engine import Engine
from lcl_core.interfaces.detectors import Detector, DetectorState, MaskDetector, NetworkDetector
from lcl_core.models.folder import WEIGHTS, ModelFolder, open_model, save_model, under
from lcl_core.models.graph import Graph
from lcl_core.support.parallel import ahead
from lcl_core.support.progress import tracked

if TYPE_CHECKING:
    from torch import Tensor

    from lcl_core.training.runtime import Runtime

Item = TypeVar("Item")
Loaded = TypeVar("Loaded")
Result = TypeVar("Result")

#: Starts the names of a detector's weights among a grader's.
PART = "detector."


@dataclass(frozen=True)
class StoredDetector:
    plugin: str
    options: dict[str, Any]
    state: DetectorState
    #: From a `NetworkDetector`'s input to its maps, once it is compiled.
    graph: Graph | None = None

    @classmethod
    def open(cls, path: Path, graphs_suffice: bool = False) -> "StoredDetector":
        """From a model folder, or from another program's checkpoint that a plugin knows.

        If `graphs_suffice`, a compiled one comes without its weights, which need torch.
        """
        if not path.is_file():
            folder = open_detector(path)
            is_enough = graphs_suffice and "detector" in folder.graphs
            return cls.within(folder, {} if is_enough else folder.weights())
        for name, plugin in registry.working("detectors"):
            if adopted := plugin.adopt(path):
                return cls(name, *adopted)
        raise LclError(f"{path}: is neither a detector's folder nor a checkpoint of a known kind.")

    @classmethod
    def within(cls, folder: ModelFolder, weights: dict[str, "Tensor"]) -> "StoredDetector":
        """The detector of a detector's folder, or of a grader's."""
        about = described(folder)
        own = weights if folder.kind == "detector" else under(PART, weights)
        state = DetectorState(about["classes"], about["settings"], own)
        return cls(about["plugin"], about["options"], state, folder.graphs.get("detector"))

    @property
    def graphs(self) -> dict[str, Graph]:
        return {"detector": self.graph} if self.graph else {}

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
        return save_model(path, "detector", description, self.state.weights, seen, self.graphs)


def open_detector(path: Path) -> ModelFolder:
    """A detector's folder, or that of a grader which has one inside."""
    folder = open_model(path, "detector", "grader")
    if folder.kind == "grader" and "detector" not in folder.description:
        raise LclError(f"{path}: has a grader that uses no detector, and no detector beside it.")
    return folder


def read_detector(model: Path) -> StoredDetector:
    """From a model's name, folder or weights, or a run's folder."""
    folder = open_detector(locate(model.parent if model.name == WEIGHTS else model))
    return StoredDetector.within(folder, folder.weights())


def described(folder: ModelFolder) -> Any:
    """The `description` of the detector in such a folder."""
    return folder if folder.kind == "detector" else folder["detector"]


class LesionDetector:
    def __init__(self, stored: StoredDetector, runtime: "Engine | Runtime") -> None:
        self.classes, engine = stored.state.classes, Engine.of(runtime)
        self._plugin = registry.create(Detector, stored.plugin, stored.options)
        #: None where torch runs it.
        self.graph = stored.graph.opened() if stored.graph and engine.runs_graphs else None
        if self.graph is None:
            from lcl_core.training.host import throwaway_weights

            with throwaway_weights():
                self._plugin.restore(stored.state, engine.runtime)

    @property
    def preprocessing(self) -> Preprocessing:
        return self._plugin.preprocessing

    @property
    def outlines(self) -> bool:
        """Whether its maps are masks, and not only painted boxes."""
        return isinstance(self._plugin, MaskDetector)

    def maps(self, picture: Picture) -> Maps:
        if self.graph and isinstance(self._plugin, NetworkDetector):
            return self.graph(self._plugin.network_input(picture))
        if isinstance(self._plugin, MaskDetector):
            return self._plugin.maps(picture)
        return self.findings(picture).maps

    def findings(self, picture: Picture, faint: bool = True) -> Findings:
        """Without `faint`, boxes that do not count as lesions may be left out."""
        size = len(picture.pixels)
        if self.outlines:
            boxes = regions(maps := self.maps(picture), size, faint)
        else:
            boxes = self._plugin.detect(picture)
            maps = painted(boxes, len(self.classes), size)
        return Findings(_in_original(boxes, picture.facts), maps, picture.facts, size)

    def over(
        self,
        items: Iterable[Item],
        load: Callable[[Item], Loaded],
        work: Callable[[Loaded], Result],
    ) -> Iterator[Result]:
        """`work(load(item))` for each, in order, where `work` uses this detector.

        A graph takes a photograph on each core. Torch spreads one over all of them.
        """
        if self.graph:
            return ahead(lambda item: work(load(item)), items)
        return map(work, ahead(load, items))

    def search(
        self, sources: Sequence[PhotoInput], title: str = "Detecting"
    ) -> Iterator[tuple[Picture, Findings] | BadPhoto]:
        def work(picture: Picture | BadPhoto) -> tuple[Picture, Findings] | BadPhoto:
            return picture if isinstance(picture, BadPhoto) else (picture, self.findings(picture))

        load = partial(try_picture, preprocessing=self.preprocessing)
        return tracked(self.over(sources, load, work), title, len(sources))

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
