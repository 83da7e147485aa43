"""A grader: an encoder, a detector or both; a head that scores what they give; and the cuts."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from lcl_core import registry
from lcl_core.data.findings import MEASURES_PER_CLASS
from lcl_core.data.seen import Seen
from lcl_core.errors import LclError
from lcl_core.files import file_digest
from lcl_core.imaging.picture import Preprocessing
from lcl_core.inference.detector import PART, StoredDetector
from lcl_core.interfaces.evaluators import Evaluator
from lcl_core.models.decision import Decision
from lcl_core.models.folder import ModelFolder, open_model, save_model, under
from lcl_core.models.graph import Graph
from lcl_core.support.progress import log

if TYPE_CHECKING:
    from torch import Tensor, nn

    from lcl_core.models.encoder import Embedder


@dataclass(frozen=True)
class GraderModel:
    embedder: "Embedder | None"
    evaluator: str
    options: dict[str, Any]
    head_weights: dict[str, "Tensor"]
    decision: Decision
    preprocessing: Preprocessing
    seen: Seen
    detector: StoredDetector | None = None
    #: A digest of the files that it was opened from.
    identity: str = ""
    #: From prepared pixels to features, once it is compiled.
    encoder_graph: Graph | None = None
    #: As it was stored. `save` makes it anew, so that it cannot lag behind the head's weights.
    head_graph: Graph | None = None
    #: Where the weights are, if it was opened without them.
    rest: Path | None = field(default=None, compare=False)
    #: By reader: the split that trained no weight and is in no record, but set its cut points.
    tuned_on: dict[str, str] = field(default_factory=dict)

    @property
    def lesion_columns(self) -> int:
        return len(self.detector.state.classes) * MEASURES_PER_CLASS if self.detector else 0

    def head(self) -> "nn.Module":
        from lcl_core.training.host import throwaway_weights

        with throwaway_weights():
            return registry.create(Evaluator, self.evaluator, self.options).head(self.head_weights)

    def _graphs(self, same_head: Graph | None) -> dict[str, Graph]:
        """The head gets one if every network has one, since torch is then needed no more."""
        graphs = self.detector.graphs if self.detector else {}
        graphs |= {"encoder": self.encoder_graph} if self.encoder_graph else {}
        if len(graphs) == (self.embedder is not None) + (self.detector is not None):
            if same_head:
                return graphs | {"head": same_head}
            from lcl_core.models.graph_making import to_graph

            width = (self.embedder.width if self.embedder else 0) + self.lesion_columns
            try:
                graphs["head"] = to_graph(self.head(), np.linspace(1, 2, width, dtype=np.float32))
            except LclError as error:
                log.warning("The head '%s' will run in torch. %s", self.evaluator, error)
        return graphs

    def save(self, path: Path, made: dict[str, Any], same_head: Graph | None = None) -> ModelFolder:
        """`same_head` is the graph of another model with this very head. It saves seconds."""
        description: dict[str, Any] = {}
        weights = {f"head.{name}": each for name, each in self.head_weights.items()}
        if embedder := self.embedder:
            description["encoder"] = embedder.encoder.spec
            description |= {"pooling": embedder.pooling, "mirror": embedder.mirror}
            weights |= embedder.encoder.weights()
        if detector := self.detector:
            description["detector"] = detector.description()
            weights |= {PART + name: each for name, each in detector.state.weights.items()}
        description |= {
            "preprocessing": self.preprocessing.dump(),
            "plugin": self.evaluator,
            "options": self.options,
            "classes": self.decision.scale.names,
            "decision": self.decision.dump(),
            "made": made,
        }
        return save_model(path, "grader", description, weights, self.seen, self._graphs(same_head))

    @classmethod
    def open(cls, path: Path, graphs_suffice: bool = False) -> Self:
        """If `graphs_suffice`, a compiled one comes without what needs torch, to grade only."""
        if path.is_file():
            return cls._adopt(path)
        folder = open_model(path, "grader")
        is_enough, has = graphs_suffice and "head" in folder.graphs, folder.description.__contains__
        weights, embedder = {} if is_enough else folder.weights(), None
        if not is_enough and (has("encoder") or not has("detector")):
            from lcl_core.models.encoder import Embedder

            embedder = Embedder.load(folder, weights)
        return cls(
            embedder,
            folder["plugin"],
            folder["options"],
            under("head.", weights),
            Decision.parse(folder["decision"], str(path)),
            Preprocessing.parse(folder["preprocessing"], str(path)),
            folder.seen(),
            StoredDetector.within(folder, weights) if has("detector") else None,
            folder.identity,
            folder.graphs.get("encoder"),
            folder.graphs.get("head"),
            folder.path if is_enough else None,
            folder["made"].get("tuned_on", {}),
        )

    @classmethod
    def _adopt(cls, path: Path) -> Self:
        from lcl_core.training.host import throwaway_weights

        for name, plugin in registry.working("evaluators"):
            with throwaway_weights():
                own = plugin.adopt(path)
            if own:
                parts = own.head, Decision.fixed(own.scale), own.preprocessing, Seen.of()
                return cls(own.embedder, name, {}, *parts, identity=file_digest(path))
        raise LclError(
            f"{path}: has no trained grading head of a known kind. If it is an encoder, make a "
            f"grader from it: lcl run CONFIG --encoder {path}."
        )
