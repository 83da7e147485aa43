"""What every plugin must do. In pytest: `check_plugin("losses", "my-loss")`."""

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load, save

from lcl_core import registry
from lcl_core.authoring import samples
from lcl_core.errors import LclError, suggest
from lcl_core.interfaces.augmentations import Augmentation, GeometricAugmentation, PixelAugmentation
from lcl_core.interfaces.datasets import DatasetReader, Source
from lcl_core.interfaces.detectors import Detector, DetectorState
from lcl_core.interfaces.evaluators import Evaluator
from lcl_core.interfaces.losses import Loss, MapLoss
from lcl_core.interfaces.samplers import Sampler
from lcl_core.interfaces.tissue_models import TissueModel
from lcl_core.models.frozen import FrozenEmbedder
from lcl_core.models.heads import apply_head
from lcl_core.training.runtime import Job, Runtime
from lcl_core.training.schedule import Schedule


def check_plugin(kind: str, name: str, **options: Any) -> None:
    """Raises `AssertionError` with the broken rule. `options` add to its `trial_options`."""
    plugin = registry.load(kind, name)
    brief = {"steps": 2, "batch_size": 2} if issubclass(plugin.Options, Schedule) else {}
    instance = plugin(**brief | dict(plugin.trial_options) | options)
    stored = json.loads(json.dumps(instance.options.dump()))
    _require(plugin(**stored).options == instance.options, "Its options must survive JSON.")
    with tempfile.TemporaryDirectory() as folder:
        _CONTRACTS[kind](instance, Job(Runtime.on("cpu", "fp32"), Path(folder), seed=0))


def check_installed(names: Sequence[str]) -> Iterator[tuple[str, str, str | None]]:
    """The kind, name and failure of each of the named plugins, or of all."""
    known = dict.fromkeys((k, each.name) for k in registry.KINDS for each in registry.listings(k))
    for name in set(names) - {name for _, name in known}:
        raise LclError(f"There is no plugin '{name}'. {suggest(name, {n for _, n in known})}")
    for kind, name in known:
        if name in names or not names:
            try:
                check_plugin(kind, name)
            except Exception as error:  # A plugin may fail in any way, and the others still run.
                yield kind, name, f"{type(error).__name__}: {error}"
            else:
                yield kind, name, None


def _require(holds: object, rule: str) -> None:
    if not holds:
        raise AssertionError(rule)


def _loss(loss: Loss, job: Job) -> None:
    first, second = torch.randn(2, 8, 16, generator=torch.Generator().manual_seed(0))
    matching = (first, first)
    if isinstance(loss, MapLoss):
        first, second = first.view(8, 1, 4, 4), (second.view(8, 1, 4, 4) > 0).float()
        matching = (second * 10 - 5, second)
        halves = loss(first[:4], second[:4]) + loss(first[4:], second[4:])
        _require(loss(first, second).allclose(halves / 2), "It must be a mean over the views.")
    value = loss(first.requires_grad_(), second)
    _require(value.shape == () and value.isfinite(), "The loss must be one finite number.")
    (gradient,) = torch.autograd.grad(value, first)
    _require(gradient.isfinite().all() and gradient.any(), "The loss must have a finite gradient.")
    _require(loss(*matching) < value, "Matching views must cost less than unrelated ones.")
    _require(
        loss(first.flip(0), second.flip(0)).allclose(value), "The pairs' order must not matter."
    )


def _augmentation(augmentation: Augmentation, job: Job) -> None:
    drawn, again = (augmentation.draw(16, np.random.default_rng(0)) for _ in range(2))
    _require(np.array_equal(drawn, again), "All randomness must come from rng.")
    _require(len(drawn) == 16 and np.isfinite(drawn).all(), "Each view needs finite parameters.")
    if not isinstance(augmentation, PixelAugmentation):
        _require(isinstance(augmentation, GeometricAugmentation), "It must be geometric or pixel.")
        affine = drawn.shape == (16, 3, 3) and np.allclose(drawn[:, 2], [0, 0, 1])
        _require(affine and np.linalg.det(drawn).all(), "Matrices must be affine and invertible.")
        return
    views = torch.rand(16, 3, 12, 12, generator=torch.Generator().manual_seed(0))
    parameters = torch.tensor(drawn, dtype=torch.float32).reshape(16, -1)
    result = augmentation.apply(views.clone(), parameters)
    _require(result.shape == views.shape, "Views must keep their shape.")
    _require(result.min() >= -1e-5 and result.max() <= 1 + 1e-5, "Views must stay from 0 to 1.")
    alone = augmentation.apply(views[:1].clone(), parameters[:1])
    _require(
        alone.allclose(result[:1], atol=1e-5), "A view must depend on its own parameters only."
    )


def _sampler(sampler: Sampler, job: Job) -> None:
    pool = samples.pool()
    items = np.arange(sampler.count(pool))
    windows, again = (sampler.windows(pool, items, np.random.default_rng(0)) for _ in range(2))
    _require(np.array_equal(windows.boxes, again.boxes), "All randomness must come from rng.")
    _require(len(items) and windows.boxes.shape == (len(items), 2, 4), "An item needs two windows.")
    _require((windows.boxes[..., 2:] > windows.boxes[..., :2]).all(), "Windows must have an area.")
    known = windows.photos.shape == items.shape and {*windows.photos} <= {*range(len(pool.retinas))}
    _require(known, "Each item must name a photograph of the pool.")


def _detector(detector: Detector, job: Job) -> None:
    examples, classes = samples.examples(job.folder, detector.preprocessing)
    state = detector.fit(examples, classes, job)
    weights = load(save({name: each.contiguous() for name, each in state.weights.items()}))
    restored = type(detector)(**detector.options.dump())
    restored.restore(
        DetectorState(state.classes, json.loads(json.dumps(state.settings)), weights), job.runtime
    )
    picture = examples[0].item.picture(detector.preprocessing)
    found, again = restored.detect(picture), restored.detect(picture)
    _require(np.array_equal(found.xyxy, again.xyxy), "One picture must give one answer.")
    _require(found.xyxy.shape == (len(found.scores), 4) == (len(found), 4), "Boxes are (n, 4).")
    _require(((found.scores >= 0) & (found.scores <= 1)).all(), "Scores must be from 0 to 1.")
    _require({*found.labels} <= {*range(len(state.classes))}, "Labels must index the classes.")


def _evaluator(evaluator: Evaluator, job: Job) -> None:
    data = samples.labelled(job.folder)
    embedder = data.embedder
    assert embedder is not None
    if evaluator.frozen:
        features = FrozenEmbedder(embedder, job.runtime).embed(data.items)
        data = replace(data, features=features, embedder=None)
    fit = evaluator.fit(data, job)
    head = evaluator.head(load(save({name: each.contiguous() for name, each in fit.head.items()})))
    scores = apply_head(head, FrozenEmbedder(embedder, job.runtime).embed(data.items))
    _require(scores.shape == data.grades.shape, "The head must give one score a photograph.")
    _require(np.isfinite(scores).all(), "Scores must be finite.")
    _require(
        fit.held_out_scores.shape == scores.shape, "Each photograph needs a held-out score or NaN."
    )
    json.dumps(fit.details, allow_nan=False)


def _dataset(reader: DatasetReader, job: Job) -> None:
    empty = Source(job.folder)
    dataset = reader.read(empty)
    _require(not (dataset and dataset.photos), "An empty folder holds no photographs.")
    _require(reader.read_marks(empty) is None, "An empty folder holds no marks.")
    samples.examples(job.folder, samples.SMALL)
    before = sorted(job.folder.rglob("*"))
    answers = reader.read(empty), reader.read_marks(empty)
    _require(reader.general or answers == (None, None), "It must not claim a plain folder.")
    _require(sorted(job.folder.rglob("*")) == before, "It must not write into the data.")


def _tissue_model(model: TissueModel, job: Job) -> None:
    patches, labels = samples.patches()
    restored = type(model)(**model.options.dump())
    restored.restore(
        load(save(model.fit(patches, labels, np.arange(len(labels)), job))), job.runtime
    )
    shares = restored.probabilities(patches)
    _require(shares.shape == (len(labels), labels.max() + 1), "Each class needs a probability.")
    _require(np.allclose(shares.sum(axis=1), 1, atol=1e-4), "Probabilities must add up to 1.")
    _require((shares.argmax(axis=1) == labels).mean() > 0.8, "It must tell dark spots from bright.")
    features = restored.features(patches, [0, 1])
    restored.classifier().fit(features, labels == 0).decision_function(features)


_CONTRACTS: dict[str, Callable[[Any, Job], None]] = {
    "detectors": _detector,
    "samplers": _sampler,
    "augmentations": _augmentation,
    "losses": _loss,
    "evaluators": _evaluator,
    "datasets": _dataset,
    "tissue_models": _tissue_model,
}
