"""The stage that fits a head, and the cut points on its scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.torch import load_file, save
from torch import Tensor

from lcl_core.config.choices import EvaluatorChoice
from lcl_core.data.groups import Groups
from lcl_core.data.items import PreparedPhoto, grades_of
from lcl_core.data.scale import Scale
from lcl_core.errors import LclError
from lcl_core.files import read_json, write_json
from lcl_core.imaging.gradability import LEAST_QUALITY
from lcl_core.imaging.picture import Preprocessing
from lcl_core.interfaces.evaluators import Fit, Labelled
from lcl_core.metrics.grading import quadratic_kappa
from lcl_core.models.decision import Decision, Grading
from lcl_core.models.encoder import Embedder
from lcl_core.models.heads import apply_head
from lcl_core.pipeline.ancestry import ModelRef
from lcl_core.pipeline.context import Training, seeded_job
from lcl_core.pipeline.features import Features, load_embedder
from lcl_core.pipeline.pretraining import save_encoder
from lcl_core.training.runtime import Runtime

_FIT, _HEAD = "fit.json", "head.safetensors"


@dataclass(frozen=True)
class Head:
    weights: Mapping[str, Tensor]
    decision: Decision
    #: What the evaluator chose, and its kappa on the labels that it held out.
    validation: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> "Head":
        fit = read_json(folder / _FIT)
        decision = Decision.parse(fit["decision"], str(folder))
        return cls(load_file(folder / _HEAD), decision, fit["validation"])

    def write(self, folder: Path) -> None:
        (folder / _HEAD).write_bytes(save({n: w.contiguous() for n, w in self.weights.items()}))
        write_json(folder / _FIT, {"decision": self.decision.dump(), "validation": self.validation})

    def score(
        self, fitting: "Fitting", features: Features, items: Sequence[PreparedPhoto]
    ) -> NDArray[np.float32]:
        scores = fitting.scores(self, features, items)
        if not np.isfinite(scores).all():
            name = fitting.evaluator.name
            raise LclError(f"The evaluator '{name}' gives scores that are not finite.")
        return scores


def judged_eyes(looks: Features, items: Sequence[PreparedPhoto]) -> list[PreparedPhoto]:
    """As in `lcl grade`, an eye that cannot be judged is blended with no other."""
    judged = looks.of(items)[:, :1].ravel() >= LEAST_QUALITY
    return [i if ok else i.changed(eye=None) for i, ok in zip(items, judged, strict=True)]


@dataclass(frozen=True)
class Fitting(Training):
    """On stored features. `FineTuning` is for an evaluator that trains the encoder too."""

    name = "fit"
    evaluator: EvaluatorChoice
    grader: Grading
    scale: Scale
    labelled: list[PreparedPhoto]
    people: Groups
    looks: Features
    features: Features | None
    #: The one whose measures are among the features.
    detector: ModelRef | None
    seed: int

    def build(self, folder: Path, runtime: Runtime) -> None:
        self.fit(folder, runtime).write(folder)

    def scores(
        self, head: Head, features: Features, items: Sequence[PreparedPhoto]
    ) -> NDArray[np.float32]:
        scores = apply_head(self.evaluator.create().head(head.weights), features.of(items))
        return head.decision.fuse(scores, judged_eyes(self.looks, items))

    def fit(self, folder: Path, runtime: Runtime, embedder: Embedder | None = None) -> Head:
        labelled, grades = self.labelled, grades_of(self.labelled)
        matrix = np.zeros((len(labelled), 0), np.float32)
        if self.features:
            matrix = self.features.of(labelled)
        is_validation = np.array([item.photo.split == "val" for item in labelled])
        classes = self.detector.open("detector")["classes"] if self.detector else []
        data = Labelled(labelled, grades, self.people, is_validation, matrix, embedder, classes)
        job = seeded_job(runtime, folder, self.seed, "evaluate")
        fit: Fit = self.evaluator.create().fit(data, job)
        held = np.isfinite(fit.held_out_scores)
        items = [item for item, is_held in zip(labelled, held, strict=True) if is_held]
        scores, grades, eyes = (
            fit.held_out_scores[held],
            grades[held],
            judged_eyes(self.looks, items),
        )
        decision = Decision.fit(scores, grades, eyes, self.scale, self.grader)
        where = f"{len(items):,} held-out photographs of this grader's training set"
        decision = decision.measured_on(where, self.looks.of(labelled))
        kappa = quadratic_kappa(grades, decision.grades(decision.fuse(scores, eyes)))
        return Head(fit.head, decision, fit.details | {"kappa": kappa, "n": len(items)})


@dataclass(frozen=True)
class FineTuning(Fitting):
    """Its folder is an encoder's too."""

    everywhere = True
    encoder: ModelRef
    preprocessing: Preprocessing
    precision: str

    def build(self, folder: Path, runtime: Runtime) -> None:
        embedder = load_embedder(self.encoder, self.grader.pooling, self.grader.mirror)
        head = self.fit(folder, runtime, embedder)
        if runtime.is_first:
            head.write(folder)
            save_encoder(self, folder, embedder.encoder, self.preprocessing, None)
