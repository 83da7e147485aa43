"""The stages that build a grader on an encoder and score it on the test set."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.groups import Seen
from lcl_core.data.splits import label_subset
from lcl_core.data.store import Item, contents
from lcl_core.errors import LclError
from lcl_core.files import digest, read_json, write_json
from lcl_core.interfaces.evaluators import Evaluator, Labelled
from lcl_core.metrics.grading import quadratic_kappa
from lcl_core.models.decision import Decision
from lcl_core.models.encoder import Embedder, Encoder, under
from lcl_core.models.grader import GraderModel, apply_head
from lcl_core.models.inference import FrozenEmbedder
from lcl_core.pipeline.cache import Artifact
from lcl_core.pipeline.cohort import Cohort
from lcl_core.pipeline.context import Context, ModelRef, provenance
from lcl_core.pipeline.shards import read_shards, write_shards
from lcl_core.seeds import derive

_FIT = "fit.json"


@dataclass(frozen=True)
class Evaluation:
    grader: ModelRef
    test_features: Artifact


@dataclass(frozen=True)
class Predictions:
    """A grader's view of the graded test photographs."""

    decision: Decision
    features: NDArray[np.float32]
    scores: NDArray[np.float32]
    #: What the evaluator chose, and its kappa on the labels that it held out.
    fit: dict[str, Any]

    @property
    def grades(self) -> NDArray[np.int_]:
        return self.decision.grades(self.scores)


def graded(cohort: Cohort, *splits: Any) -> list[Item]:
    return [item for item in cohort.split(*splits) if item.photo.grade is not None]


def grades_of(items: Sequence[Item]) -> NDArray[np.int_]:
    return np.array([item.photo.grade for item in items], np.int_)


def people_of(cohort: Cohort, items: Sequence[Item]) -> NDArray[np.intp]:
    person = {id(item): each for item, each in zip(cohort.items, cohort.people, strict=True)}
    return np.array([person[id(item)] for item in items], np.intp)


def choose_labels(context: Context) -> list[Item]:
    """The photographs whose grades may be read. Refuses a run that could not be fitted or scored."""
    data, cohort = context.config.data, context.cohort
    seed = derive(data.seed, "labels", data.label_draw)
    shared = graded(cohort, "train") if data.full_validation else graded(cohort, "train", "val")
    chosen = label_subset(shared, data.label_fraction, seed)
    chosen += graded(cohort, "val") if data.full_validation else []
    if len({item.photo.grade for item in chosen}) < 2:
        raise LclError(
            f"{data.path}: {len(chosen)} labelled photographs are left for training, with fewer "
            "than two different grades. Add labels, or raise data.label_fraction."
        )
    if not graded(cohort, "test"):
        why = "".join(f" {problem}." for problem in cohort.left_out)
        raise LclError(
            f"{data.path}: no graded photograph is left for the test.{why} "
            "Add photographs, raise data.test_fraction, or name a test set (data.test)."
        )
    return chosen


def evaluate(context: Context, encoder: ModelRef, labelled: list[Item]) -> Evaluation:
    config, cohort = context.config, context.cohort
    plugin: Evaluator = config.evaluator.create()
    # All of them, so that every label fraction and draw shares the features.
    candidates = graded(cohort, "train", "val")
    features = _embed(context, encoder, candidates) if plugin.frozen else None
    people, grades = people_of(cohort, labelled), grades_of(labelled)
    is_validation = np.array([item.photo.split == "val" for item in labelled])
    recipe = {
        "evaluator": config.evaluator.recipe(),
        "grader": config.grader.dump(),
        "scale": config.data.scale.dump(),
        "preprocessing": config.preprocessing.dump(),
        "encoder": encoder.key,
        "photographs": contents(labelled),
        "labels": digest([each.tolist() for each in (grades, people, is_validation)]),
        "seed": config.seed,
    }

    def build(folder: Path) -> None:
        embedder = _embedder(context, encoder)
        matrix = np.zeros((len(labelled), 0), np.float32)
        if features:
            row = {id(item): place for place, item in enumerate(candidates)}
            matrix = _read_features(features, len(candidates))[[row[id(i)] for i in labelled]]
        data = Labelled(labelled, grades, people, is_validation, matrix)
        fit = plugin.fit(embedder, data, context.job(folder, "evaluate"))
        if not context.runtime.is_first:
            return
        decision = Decision.fit(fit.held_out_scores, grades, config.data.scale, config.grader)
        held = np.isfinite(fit.held_out_scores)
        kappa = quadratic_kappa(grades[held], decision.grades(fit.held_out_scores[held]))
        write_json(folder / _FIT, fit.details | {"kappa": kappa, "n": int(held.sum())})
        seen = Seen.of(labelled) | encoder.open("encoder", "grader").seen()
        options = plugin.options.dump()
        GraderModel(
            embedder, config.evaluator.name, options, fit.head, decision, config.preprocessing, seen
        ).save(folder, provenance(recipe, len(labelled)))

    grader = ModelRef.made_by(context.cache.stage("grader", recipe, build, not plugin.frozen))
    tested = encoder if plugin.frozen else grader
    return Evaluation(grader, _embed(context, tested, graded(cohort, "test")))


def predict(context: Context, evaluation: Evaluation) -> Predictions:
    folder = evaluation.grader.open("grader")
    features = _read_features(evaluation.test_features, len(graded(context.cohort, "test")))
    weights = under("head.", folder.weights())
    scores = apply_head(context.config.evaluator.create().head(weights), features)
    if not np.isfinite(scores).all():
        raise LclError(f"{folder.path}: this grader gives scores that are not finite.")
    decision = Decision.parse(folder["decision"], str(folder.path))
    return Predictions(decision, features, scores, read_json(folder.path / _FIT))


def _embedder(context: Context, model: ModelRef) -> Embedder:
    grading = context.config.grader
    return Embedder(Encoder.load(model.open("encoder", "grader")), grading.pooling, grading.mirror)


def _embed(context: Context, model: ModelRef, items: Sequence[Item]) -> Artifact:
    config = context.config
    recipe = {
        "encoder": model.key,
        "photographs": contents(items),
        "preprocessing": config.preprocessing.dump(),
        "precision": context.runtime.precision,
    } | config.grader.model_dump(include={"pooling", "mirror"})

    def build(folder: Path) -> None:
        frozen = FrozenEmbedder(_embedder(context, model), context.runtime)
        write_shards(
            folder,
            items,
            lambda shard: {"features": frozen.embed(shard)},
            context.runtime,
            "Embedding",
        )

    return context.cache.stage("embed", recipe, build, everywhere=True)


def _read_features(artifact: Artifact, count: int) -> NDArray[np.float32]:
    return np.concatenate([shard["features"] for shard in read_shards(artifact.folder, count)])
