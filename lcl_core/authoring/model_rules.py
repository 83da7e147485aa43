"""The contracts of the plugins that fit a model: detectors, evaluators and tissue models."""

import copy
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor

from lcl_core.authoring import samples
from lcl_core.authoring.rules import alike, require
from lcl_core.data.records import Boxes
from lcl_core.interfaces.detectors import Detector, DetectorState, Example
from lcl_core.interfaces.evaluators import MEASURES_PER_CLASS, Evaluator, Labelled
from lcl_core.interfaces.tissue_models import TissueModel
from lcl_core.models.frozen import FrozenEmbedder
from lcl_core.models.heads import apply_head
from lcl_core.support.seeds import derive, generator
from lcl_core.training.runtime import Job

_SEEDED = (
    "Two fits with one job.seed must agree. Take all randomness from it, as with "
    "torch.manual_seed(job.seed) or numpy.random.default_rng(job.seed)."
)
#: Of held-out scores with grades that were drawn at random: over three times what chance gives.
_MOST_CORRELATION = 0.75


def check_detector(detector: Detector, job: Job) -> None:
    examples, classes = samples.examples(job.folder, detector.preprocessing)
    picture = examples[0].item.picture(detector.preprocessing)
    state, restored = _fitted(detector, examples, classes, _fresh(job, "first"))
    found = restored.detect(picture)
    require(found.xyxy.shape == (len(found.scores), 4) == (len(found), 4), "Boxes are (n, 4).")
    starts, ends = np.hsplit(found.xyxy, 2)
    require(np.isfinite(found.xyxy).all(), "Boxes must be finite.")
    require((starts <= ends).all(), "Boxes are inverted. Give left, top, right, bottom.")
    on_picture = (ends >= 0).all() and (starts <= len(picture.pixels)).all()
    require(on_picture, "Boxes must lie on the picture, in its pixels.")
    require(((found.scores >= 0) & (found.scores <= 1)).all(), "Scores must be from 0 to 1.")
    require({*found.labels} <= {*range(len(state.classes))}, "Labels must index the classes.")
    require(_same(found, restored.detect(picture)), "One picture must give one answer.")

    again, twin = _fitted(_another(detector), examples, classes, _fresh(job, "second"))
    require(alike(state.weights, again.weights) and _same(found, twin.detect(picture)), _SEEDED)


def _fitted(
    detector: Detector, examples: Sequence[Example], classes: list[str], job: Job
) -> tuple[DetectorState, Detector]:
    """Its state as a model's folder would keep it, and a new detector restored from that."""
    state, restored = detector.fit(examples, classes, job), _another(detector)
    settings = json.loads(json.dumps(state.settings))
    state = DetectorState(state.classes, settings, _stored(state.weights))
    restored.restore(state, job.runtime)
    return state, restored


def _another(detector: Detector) -> Detector:
    return type(detector)(**detector.options.dump())


def _same(first: Boxes, second: Boxes) -> bool:
    return alike(vars(first), vars(second))


def check_evaluator(evaluator: Evaluator, job: Job) -> None:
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
    fit = evaluator.fit(data, _fresh(job, "first"))
    head = evaluator.head(_stored(fit.head))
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
        again = evaluator.fit(data, _fresh(job, "second"))
        require(np.allclose(held_out, again.held_out_scores, atol=1e-4, equal_nan=True), _SEEDED)

    guesses = evaluator.fit(noise, _fresh(job, "noise")).held_out_scores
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


def check_tissue_model(model: TissueModel, job: Job) -> None:
    patches, labels = samples.patches()
    restored = type(model)(**model.options.dump())
    restored.restore(
        load(save(model.fit(patches, labels, np.arange(len(labels)), job))), job.runtime
    )
    shares = restored.probabilities(patches)
    require(shares.shape == (len(labels), labels.max() + 1), "Each class needs a probability.")
    require(np.allclose(shares.sum(axis=1), 1, atol=1e-4), "Probabilities must add up to 1.")
    require((shares.argmax(axis=1) == labels).mean() > 0.8, "It must tell dark spots from bright.")
    features = restored.features(patches, [0, 1])
    restored.classifier().fit(features, labels == 0).decision_function(features)


def _fresh(job: Job, name: str) -> Job:
    """With no checkpoint to resume, and torch's generator in a state of its own."""
    torch.manual_seed(derive(job.seed, name))
    (job.folder / name).mkdir()
    return replace(job, folder=job.folder / name)


def _stored(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return load(save({name: each.contiguous() for name, each in weights.items()}))
