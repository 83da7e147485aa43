"""A grader: an encoder, a head that scores its features, and the cut points."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from torch import Tensor, nn

from lcl_core import registry
from lcl_core.config.loading import load_config
from lcl_core.data.seen import Seen
from lcl_core.errors import LclError
from lcl_core.imaging.picture import Preprocessing
from lcl_core.interfaces.evaluators import Evaluator
from lcl_core.models.decision import Decision
from lcl_core.models.encoder import Embedder, Encoder, under
from lcl_core.models.folder import ModelFolder, open_model, save_model
from lcl_core.models.foreign import read_checkpoint
from lcl_core.support.progress import log


@dataclass(frozen=True)
class GraderModel:
    embedder: Embedder
    evaluator: str
    options: dict[str, Any]
    head_weights: dict[str, Tensor]
    decision: Decision
    preprocessing: Preprocessing
    seen: Seen

    def head(self) -> nn.Module:
        return registry.create(Evaluator, self.evaluator, self.options).head(self.head_weights)

    def save(self, path: Path, made: dict[str, Any]) -> ModelFolder:
        description = {
            "encoder": self.embedder.encoder.spec,
            "pooling": self.embedder.pooling,
            "mirror": self.embedder.mirror,
            "preprocessing": self.preprocessing.dump(),
            "plugin": self.evaluator,
            "options": self.options,
            "classes": self.decision.scale.names,
            "decision": self.decision.dump(),
            "made": made,
        }
        head = {f"head.{name}": each for name, each in self.head_weights.items()}
        return save_model(
            path, "grader", description, self.embedder.encoder.weights() | head, self.seen
        )

    @classmethod
    def open(cls, path: Path) -> Self:
        if path.is_file():
            return cls._adopt(path)
        folder = open_model(path, "grader")
        weights = folder.weights()
        return cls(
            Embedder.load(folder, weights),
            folder["plugin"],
            folder["options"],
            under("head.", weights),
            Decision.parse(folder["decision"], str(path)),
            Preprocessing.parse(folder["preprocessing"], str(path)),
            folder.seen(),
        )

    @classmethod
    def _adopt(cls, path: Path) -> Self:
        """A grader of Huang et al.: a ResNet-50 with one output, used as `released` says."""
        weights = read_checkpoint(path)[0]
        head = under("fc.", weights)
        if "weight" not in head or len(head["weight"]) != 1:
            raise LclError(
                f"{path}: has no trained grading head (an fc layer with one output). If it is an "
                f"encoder, make a grader from it: lcl run released --encoder {path}."
            )
        log.info("Reading %s as a grader of Huang et al., with their preprocessing.", path)
        config = load_config("released")
        encoder = Encoder(config.encoder.architecture, config.encoder.mean, config.encoder.std)
        encoder.load_without_head(weights, path)
        decision = Decision.fixed(config.data.scale)
        name = config.evaluator.name
        return cls(Embedder(encoder), name, {}, head, decision, config.preprocessing, Seen.of())
