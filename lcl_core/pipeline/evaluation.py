"""The stages that fit a head on an encoder and apply it to the test set."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.torch import load_file, save

from lcl_core.data.items import PreparedPhoto, contents, grades_of
from lcl_core.data.records import SPLITS
from lcl_core.data.seen import Seen
from lcl_core.errors import LclError
from lcl_core.files import digest, read_json, write_json
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.interfaces.evaluators import Evaluator, Fit, Labelled
from lcl_core.metrics.grading import quadratic_kappa
from lcl_core.models.decision import Decision
from lcl_core.models.encoder import Embedder, Encoder
from lcl_core.models.frozen import FrozenEmbedder
from lcl_core.models.heads import apply_head
from lcl_core.models.provenance import provenance
from lcl_core.pipeline.cache import Artifact
from lcl_core.pipeline.context import Context, ModelRef
from lcl_core.pipeline.pretraining import save_encoder
from lcl_core.pipeline.shards import read_shards, write_shards

_FIT, _HEAD = "fit.json", "head.safetensors"
#: Features are stored with every pool, so that another `grader.pooling` costs nothing.
_STORED_POOLING = "mean-max"


@dataclass(frozen=True)
class Features:
    artifact: Artifact
    items: Sequence[PreparedPhoto]
    pooling: str

    def of(self, wanted: Sequence[PreparedPhoto]) -> NDArray[np.float32]:
        """Reads a shard at a time, so only the wanted rows are ever in memory together."""
        place = {id(item): row for row, item in enumerate(wanted)}
        places = np.array([place.get(id(item), -1) for item in self.items])
        result, start = None, 0
        for shard in read_shards(self.artifact.folder, len(self.items)):
            pools = _STORED_POOLING.split("-")
            stored = dict(zip(pools, np.hsplit(shard["features"], len(pools)), strict=True))
            features = np.hstack([stored[name] for name in self.pooling.split("-")])
            if result is None:
                result = np.empty((len(wanted), features.shape[1]), np.float32)
            own, start = places[start : start + len(features)], start + len(features)
            result[own[own >= 0]] = features[own >= 0]
        assert result is not None
        return result


@dataclass(frozen=True)
class Evaluation:
    fit: Artifact
    #: The one that the head belongs to, which fine-tuning has changed.
    encoder: ModelRef
    #: Of all graded photographs if the encoder stayed frozen, and otherwise of the test set.
    features: Features
    frozen: bool


@dataclass(frozen=True)
class Predictions:
    """A grader's view of the graded test photographs."""

    decision: Decision
    scores: NDArray[np.float32]
    #: What the evaluator chose, and its kappa on the labels that it held out.
    validation: dict[str, Any]

    @property
    def grades(self) -> NDArray[np.int_]:
        return self.decision.grades(self.scores)


def evaluate(context: Context, encoder: ModelRef, labelled: list[PreparedPhoto]) -> Evaluation:
    config, cohort = context.config, context.cohort
    plugin: Evaluator = config.evaluator.create()
    # All of them, so that every label fraction, draw and fold shares the features.
    features = _embed(context, encoder, cohort.graded(*SPLITS)) if plugin.frozen else None
    roles = [[i.photo.grade, i.photo.split, i.photo.eye, i.patient] for i in labelled]
    recipe = {
        "evaluator": config.evaluator.recipe(),
        "grader": config.grader.dump(),
        "scale": config.data.scale.dump(),
        "preprocessing": config.preprocessing.dump(),
        "encoder": encoder.key,
        "photographs": contents(labelled),
        "labels": digest([roles, cohort.people_of(labelled).tolist()]),
        "seed": config.seed,
    }

    def build(folder: Path) -> None:
        embedder = None if features else _embedder(context, encoder)
        fit, decision, validation = fit_head(context, labelled, features, embedder, folder)
        if not context.runtime.is_first:
            return
        (folder / _HEAD).write_bytes(save({n: w.contiguous() for n, w in fit.head.items()}))
        content = {"decision": decision.dump(), "validation": validation}
        write_json(folder / _FIT, content | {"made": provenance(recipe, len(labelled))})
        if embedder:
            seen = Seen.of(labelled) | encoder.open("encoder", "grader").seen()
            save_encoder(context, folder, embedder.encoder, None, provenance(recipe, 0), seen)

    fitted = context.cache.stage("fit", recipe, build, everywhere=not plugin.frozen)
    final = encoder if plugin.frozen else ModelRef.made_by(fitted)
    tested = features or _embed(context, final, cohort.graded("test"))
    return Evaluation(fitted, final, tested, plugin.frozen)


def fit_head(
    context: Context,
    labelled: list[PreparedPhoto],
    features: Features | None,
    embedder: Embedder | None,
    folder: Path,
) -> tuple[Fit, Decision, dict[str, Any]]:
    config, cohort, grades = context.config, context.cohort, grades_of(labelled)
    matrix = features.of(labelled) if features else np.zeros((len(labelled), 0), np.float32)
    is_validation = np.array([item.photo.split == "val" for item in labelled])
    data = Labelled(labelled, grades, cohort.people_of(labelled), is_validation, matrix, embedder)
    fit: Fit = config.evaluator.create().fit(data, context.job(folder, "evaluate"))
    held = np.isfinite(fit.held_out_scores)
    items = [item for item, is_held in zip(labelled, held, strict=True) if is_held]
    scores, grades = fit.held_out_scores[held], grades[held]
    decision = Decision.fit(scores, grades, items, config.data.scale, config.grader)
    kappa = quadratic_kappa(grades, decision.grades(decision.fuse(scores, items)))
    return fit, decision, fit.details | {"kappa": kappa, "n": len(items)}


def predict(context: Context, evaluation: Evaluation) -> Predictions:
    fit = read_json(evaluation.fit.folder / _FIT)
    decision = Decision.parse(fit["decision"], str(evaluation.fit.folder))
    head = load_file(evaluation.fit.folder / _HEAD)
    return Predictions(decision, score_test(context, evaluation, head, decision), fit["validation"])


def score_test(
    context: Context, evaluation: Evaluation, head: dict[str, Any], decision: Decision
) -> NDArray[np.float32]:
    items = context.cohort.graded("test")
    features = evaluation.features.of(items)
    scores = apply_head(context.config.evaluator.create().head(head), features)
    if not np.isfinite(scores).all():
        raise LclError(f"{evaluation.fit.folder}: this grader gives scores that are not finite.")
    return decision.fuse(scores, items)


def assemble_grader(
    context: Context, evaluation: Evaluation, labelled: list[PreparedPhoto]
) -> ModelRef:
    """The encoder and the head as one model folder. A sweep, with its many heads, skips this."""
    config = context.config

    def build(folder: Path) -> None:
        fit = read_json(evaluation.fit.folder / _FIT)
        GraderModel(
            _embedder(context, evaluation.encoder),
            config.evaluator.name,
            config.evaluator.create().options.dump(),
            load_file(evaluation.fit.folder / _HEAD),
            Decision.parse(fit["decision"], str(folder)),
            config.preprocessing,
            Seen.of(labelled) | evaluation.encoder.open("encoder", "grader").seen(),
        ).save(folder, fit["made"])

    return ModelRef.made_by(context.cache.stage("grader", {"fit": evaluation.fit.key}, build))


def _embedder(context: Context, model: ModelRef, pooling: str | None = None) -> Embedder:
    grading, encoder = context.config.grader, Encoder.load(model.open("encoder", "grader"))
    return Embedder(encoder, pooling or grading.pooling, grading.mirror)


def _embed(context: Context, model: ModelRef, items: Sequence[PreparedPhoto]) -> Features:
    config, runtime = context.config, context.runtime
    recipe = {
        "encoder": model.key,
        "photographs": contents(items),
        "preprocessing": config.preprocessing.dump(),
        "precision": runtime.precision,
        "pooling": _STORED_POOLING,
        "mirror": config.grader.mirror,
    }

    def build(folder: Path) -> None:
        frozen = FrozenEmbedder(_embedder(context, model, _STORED_POOLING), runtime, in_place=True)
        write_shards(folder, items, lambda s: {"features": frozen.embed(s)}, runtime, "Embedding")

    artifact = context.cache.stage("embed", recipe, build, everywhere=True)
    return Features(artifact, items, config.grader.pooling)
