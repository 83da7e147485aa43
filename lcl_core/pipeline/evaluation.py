"""Builds a grader on an encoder or a detector, and applies it to the test set."""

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
from lcl_core.pipeline.features import Features, embed, look_at, measure
from lcl_core.pipeline.fitting import FineTuning, Fitting, Head


@dataclass(frozen=True)
class Evaluation:
    stage: Fitting
    fit: Artifact
    #: The one that the head belongs to, which fine-tuning has changed.
    encoder: ModelRef | None
    #: Of all graded photographs if the encoder stayed frozen, and otherwise of the test set.
    features: Features


@dataclass(frozen=True)
class Predictions:
    """A grader's view of the graded test photographs."""

    decision: Decision
    scores: NDArray[np.float32]
    validation: dict[str, Any]
    #: Those that `lcl grade` would send to review.
    withheld: NDArray[np.bool_]

    @property
    def grades(self) -> NDArray[np.int_]:
        return self.decision.grades(self.scores)


def evaluate(
    context: Context,
    encoder: ModelRef | None,
    detector: ModelRef | None,
    labelled: list[PreparedPhoto],
) -> Evaluation:
    config, cohort = context.config, context.cohort
    # All of them, so that every label fraction, draw and fold shares what is computed.
    graded, gates = cohort.graded(*SPLITS), [cohort.gates.grader]
    people, looks = cohort.people_of(labelled), look_at(context, graded)
    shared = (config.evaluator, config.grader, config.data.scale, labelled, people, looks)
    if config.evaluator.create().frozen:
        features = embed(context, encoder, graded) if encoder else Features(())
        if detector := detector if config.measures_lesions else None:
            features += measure(context, detector, graded)
        stage = Fitting(*shared, features, detector, config.seed)
        return Evaluation(stage, context.train(stage, gates), encoder, features)
    assert encoder is not None
    stage = FineTuning(
        *shared, None, None, config.seed, encoder, config.preprocessing, context.precision
    )
    fit = context.train(stage, gates)
    tuned = ModelRef.made_by(fit)
    return Evaluation(stage, fit, tuned, embed(context, tuned, cohort.graded("test")))


def predict(evaluation: Evaluation, items: list[PreparedPhoto]) -> Predictions:
    head = Head.read(evaluation.fit.folder)
    scores = head.score(evaluation.stage, evaluation.features, items)
    looks = evaluation.stage.looks.of(items).astype(float)
    withheld = np.array([head.decision.status(each[0], each[1:]) != "ok" for each in looks])
    return Predictions(head.decision, scores, head.validation, withheld)
