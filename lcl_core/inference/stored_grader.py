"""A grader: an encoder, a detector or both; a head that scores what they give; and the cuts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from torch import Tensor, nn

from lcl_core import registry
from lcl_core.data.seen import Seen
from lcl_core.errors import LclError
from lcl_core.files import file_digest
from lcl_core.imaging.picture import Preprocessing
from lcl_core.inference.detector import PART, StoredDetector
from lcl_core.interfaces.evaluators import Evaluator
from lcl_core.models.decision import Decision
from lcl_core.models.encoder import Embedder, under
from lcl_core.models.folder import ModelFolder, open_model, save_model
from lcl_core.training.host import throwaway_weights


@dataclass(frozen=True)
class GraderModel:
    embedder: Embedder | None
    evaluator: str
    options: dict[str, Any]
    head_weights: dict[str, Tensor]
    decision: Decision
    preprocessing: Preprocessing
    seen: Seen
    detector: StoredDetector | None = None
    #: A digest of the files that it was opened from.
    identity: str = ""

    def head(self) -> nn.Module:
        return registry.create(Evaluator, self.evaluator, self.options).head(self.head_weights)

    def save(self, path: Path, made: dict[str, Any]) -> ModelFolder:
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
        return save_model(path, "grader", description, weights, self.seen)

    @classmethod
    def open(cls, path: Path) -> Self:
        if path.is_file():
            return cls._adopt(path)
        folder = open_model(path, "grader")
        weights, has = folder.weights(), folder.description.__contains__
        return cls(
            Embedder.load(folder, weights) if has("encoder") or not has("detector") else None,
            folder["plugin"],
            folder["options"],
            under("head.", weights),
            Decision.parse(folder["decision"], str(path)),
            Preprocessing.parse(folder["preprocessing"], str(path)),
            folder.seen(),
            StoredDetector.within(folder, weights) if has("detector") else None,
            folder.identity,
        )

    @classmethod
    def _adopt(cls, path: Path) -> Self:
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
