"""Detectors find lesions in prepared photographs."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import Boxes
from lcl_core.data.regions import regions
from lcl_core.errors import LclError
from lcl_core.imaging.picture import Picture, Preprocessing
from lcl_core.interfaces.plugin import Plugin

if TYPE_CHECKING:
    from torch import Tensor, nn

    from lcl_core.training.runtime import Job, Runtime


@dataclass(frozen=True)
class Example:
    #: `item.pixels()` is the photograph as the detector's `preprocessing` asks for it.
    item: PreparedPhoto
    #: In those pixels.
    boxes: Boxes
    #: For each box, which part of it the lesion fills, at any scale; None where that is not marked.
    shapes: Sequence[NDArray[np.bool_] | None] = ()
    #: A `healthy` eye has the lowest grade, so it has no boxes. A `diseased` one has lesions that
    #: nobody marked, and is handed only to a detector that `self_trains`.
    known: Literal["marked", "healthy", "diseased"] = "marked"


@dataclass(frozen=True)
class DetectorState:
    """All that `restore` needs: JSON and tensors."""

    classes: list[str]
    settings: dict[str, Any] = field(default_factory=dict)
    weights: dict[str, "Tensor"] = field(default_factory=dict)


class Detector(Plugin):
    kind = "detectors"
    #: False for one that only recalls the marks that it was given. It is then not scored, and the
    #: marked photographs join those that are mined.
    generalises: ClassVar[bool] = True
    #: Whether `fit` can learn from diseased eyes that have no marks.
    self_trains: ClassVar[bool] = False
    #: The options that act only on `healthy` examples, and only on `diseased` ones.
    options_for: ClassVar[Mapping[str, Sequence[str]]] = {}

    @property
    @abstractmethod
    def preprocessing(self) -> Preprocessing: ...

    def check(self) -> None:
        """Raises `LclError` if `fit` could not start. Called before any work."""

    @abstractmethod
    def fit(self, examples: Sequence[Example], classes: list[str], job: "Job") -> DetectorState: ...

    @abstractmethod
    def restore(self, state: DetectorState, runtime: "Runtime") -> None:
        """Readies `detect`."""

    @abstractmethod
    def detect(self, picture: Picture) -> Boxes:
        """Boxes in the picture's pixels, with scores from 0 to 1. Keep low scores too."""

    @classmethod
    def adopt(cls, checkpoint: Path) -> tuple[dict[str, Any], DetectorState] | None:
        """The options and the state for another program's checkpoint, if this plugin knows it."""
        return None


class MaskDetector(Detector):
    """A detector that outlines lesions. Its boxes are those of its maps' regions."""

    @abstractmethod
    def maps(self, picture: Picture) -> NDArray[np.float32]:
        """(classes, cells, cells): each class's probability, on a grid over the whole picture."""

    def detect(self, picture: Picture) -> Boxes:
        return regions(self.maps(picture), len(picture.pixels))


class NetworkDetector(MaskDetector):
    """A mask detector that is one network, which `lcl compile` can turn into a graph.

    It then runs without torch, if its module imports torch only within `fit` and `network`.
    """

    @abstractmethod
    def network(self, state: DetectorState) -> "nn.Module":
        """From (n, 3, size, size) between 0 and 1 to (n, classes, cells, cells) logits."""

    def network_input(self, picture: Picture) -> NDArray[np.uint8]:
        """(size, size, 3): what the network is shown. Several threads may call it at once."""
        return picture.pixels

    def portable_input(self) -> "nn.Module":
        """`network_input` for `lcl export`: from and to (n, 3, size, size) between 0 and 1."""
        from torch import nn

        if type(self).network_input is not NetworkDetector.network_input:
            raise LclError(f"{type(self).__name__} has no `portable_input`, and so no ONNX form.")
        return nn.Identity()

    def restore(self, state: DetectorState, runtime: "Runtime") -> None:
        from lcl_core.models.frozen import fold_batch_norm

        self._network = runtime.place(fold_batch_norm(self.network(state)).requires_grad_(False))
        self._runtime = runtime

    def maps(self, picture: Picture) -> NDArray[np.float32]:
        images = self._runtime.images(self.network_input(picture)[None])
        return self._runtime.run(self._network, images)[0].contiguous().sigmoid().cpu().numpy()
