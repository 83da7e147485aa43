"""Builds a grader on an encoder, and applies it to the test set."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import SPLITS
from lcl_core.models.decision import Decision
from lcl_core.pipeline.ancestry import ModelRef
from lcl_core.pipeline.artifact import Artifact
from lcl_core.pipeline.context import Context
from lcl_core.pipeline.features import Features, embed
from lcl_core.pipeline.fitting import FineTuning, Fitting, Head


@dataclass(frozen=True)
class Evaluation:
    stage: Fitting
    fit: Artifact
    #: The one that the head belongs to, which fine-tuning has changed.
    encoder: ModelRef
    #: Of all graded photographs if the encoder stayed frozen, and otherwise of the test set.
    features: Features


@dataclass(frozen=True)
class Predictions:
    """A grader's view of the graded test photographs."""

    decision: Decision
    scores: NDArray[np.float32]
    validation: dict[str, Any]

    @property
    def grades(self) -> NDArray[np.int_]:
        return self.decision.grades(self.scores)


def evaluate(context: Context, encoder: ModelRef, labelled: list[PreparedPhoto]) -> Evaluation:
    config, cohort = context.config, context.cohort
    shared = (config.evaluator, config.grader, config.data.scale, labelled)
    people, gates = cohort.people_of(labelled), [cohort.gates.grader]
    if config.evaluator.create().frozen:
        # All of them, so that every label fraction, draw and fold shares the features.
        features = embed(context, encoder, cohort.graded(*SPLITS))
        stage = Fitting(*shared, people, features, config.seed)
        return Evaluation(stage, context.train(stage, gates), encoder, features)
    stage = FineTuning(
        *shared, people, None, config.seed, encoder, config.preprocessing, context.precision
    )
    fit = context.train(stage, gates)
    tuned = ModelRef.made_by(fit)
    return Evaluation(stage, fit, tuned, embed(context, tuned, cohort.graded("test")))


def predict(evaluation: Evaluation, items: list[PreparedPhoto]) -> Predictions:
    head = Head.read(evaluation.fit.folder)
    scores = head.score(evaluation.stage.evaluator, evaluation.features, items)
    return Predictions(head.decision, scores, head.validation)
