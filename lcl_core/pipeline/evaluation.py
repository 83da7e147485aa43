"""Builds a grader on an encoder or a detector."""

from dataclasses import dataclass

from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import SPLITS
from lcl_core.pipeline.adapting import adapting
from lcl_core.pipeline.ancestry import ModelRef
from lcl_core.pipeline.artifact import Artifact
from lcl_core.pipeline.context import Context
from lcl_core.pipeline.features import Features, embed, look_at, measure
from lcl_core.pipeline.fitting import FineTuning, Fitting


@dataclass(frozen=True)
class Evaluation:
    stage: Fitting
    fit: Artifact
    #: The one that the head belongs to, which fine-tuning has changed.
    encoder: ModelRef | None
    #: Of all graded photographs if the encoder stayed frozen, and otherwise of the test set.
    features: Features


def evaluate(
    context: Context,
    encoder: ModelRef | None,
    detector: ModelRef | None,
    labelled: list[PreparedPhoto],
) -> Evaluation:
    config, cohort = context.config, context.cohort
    if config.adapts:
        assert detector is not None
        own = adapting(context, detector, labelled)
        return Evaluation(own, context.train(own, [cohort.gates.grader]), None, own.site.measures)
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
