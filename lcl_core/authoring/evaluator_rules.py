"""The contract of evaluators."""

import copy
import json
from dataclasses import replace

import numpy as np

from lcl_core.authoring import samples
from lcl_core.authoring.rules import SEEDED, fresh, require, stored
from lcl_core.interfaces.evaluators import MEASURES_PER_CLASS, Evaluator, Labelled
from lcl_core.models.frozen import FrozenEmbedder
from lcl_core.models.heads import apply_head
from lcl_core.support.seeds import generator
from lcl_core.training.runtime import Job

#: Of held-out scores with grades that were drawn at random: over three times what chance gives.
_MOST_CORRELATION = 0.75


def check_evaluator(evaluator: Evaluator, job: Job) -> None:
    require(
        evaluator.frozen or not evaluator.uses_lesions,
        "Only a frozen evaluator is given lesion measures.",
    )
    require(evaluator.uses_encoder or evaluator.uses_lesions, "It uses no encoder and no lesions.")
    data = samples.labelled(job.folder)
    embedder = data.embedder
    assert embedder is not None
    if evaluator.frozen:
        features = FrozenEmbedder(embedder, job.runtime).embed(data.items)
        data = replace(data, features=features, embedder=None)
    if evaluator.uses_lesions:
        amounts = np.outer(data.grades, np.arange(2 * MEASURES_PER_CLASS)).astype(np.float32)
        features = np.hstack([data.features, amounts]) if evaluator.uses_encoder else amounts
        data = replace(data, features=features, lesion_classes=["haemorrhage", "hard_exudate"])
    noise = _unlearnable(data)
    fit = evaluator.fit(data, fresh(job, "first"))
    head = evaluator.head(stored(fit.head))
    if not evaluator.frozen:
        features = FrozenEmbedder(embedder, job.runtime).embed(data.items)
    scores = apply_head(head, features)
    require(scores.shape == data.grades.shape, "The head must give one score a photograph.")
    require(np.isfinite(scores).all(), "Scores must be finite.")
    held_out = fit.held_out_scores
    require(held_out.shape == scores.shape, "Each photograph needs a held-out score or NaN.")
    require(
        np.isfinite(held_out).sum() >= 2,
        "Held-out scores are all NaN, so no cut point or operating point could be chosen.",
    )
    json.dumps(fit.details, allow_nan=False)
    if evaluator.frozen:
        again = evaluator.fit(data, fresh(job, "second"))
        require(np.allclose(held_out, again.held_out_scores, atol=1e-4, equal_nan=True), SEEDED)

    guesses = evaluator.fit(noise, fresh(job, "noise")).held_out_scores
    known = np.isfinite(guesses)
    guesses, grades = guesses[known], noise.grades[known]
    require(
        not guesses.std() or np.corrcoef(guesses, grades)[0, 1] < _MOST_CORRELATION,
        "Held-out scores match grades that were drawn at random, so they have seen the true "
        "grades. Score each photograph with a model that did not train on it.",
    )


def _unlearnable(data: Labelled) -> Labelled:
    """Four times the photographs, with grades and features that say nothing of each other."""
    rng, rows = generator(0, "noise"), np.arange(4 * len(data.items))
    grades = rng.permutation(np.tile(data.grades, 4))
    features = rng.random((len(rows), data.features.shape[1]), np.float32)
    return replace(
        data,
        items=[
            item.changed(grade=g) for item, g in zip(data.items * 4, grades.tolist(), strict=True)
        ],
        grades=grades,
        groups=rows,
        is_validation=rows % 3 == 0,
        features=features,
        embedder=copy.deepcopy(data.embedder),
    )
