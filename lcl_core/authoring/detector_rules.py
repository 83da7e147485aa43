"""The contract of detectors."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from lcl_core.authoring import samples
from lcl_core.authoring.rules import SEEDED, alike, fresh, require, stored
from lcl_core.data.records import Boxes
from lcl_core.imaging.picture import Picture
from lcl_core.interfaces.detectors import Detector, DetectorState, Example, MaskDetector
from lcl_core.training.runtime import Job


def check_detector(detector: Detector, job: Job) -> None:
    examples, classes = samples.examples(job.folder, detector.preprocessing)
    if detector.self_trains:
        examples = [*examples[:2], *map(_unmarked, examples[2:], ("healthy", "diseased"))]
    picture = examples[0].item.picture(detector.preprocessing)
    state, restored = _fitted(detector, examples, classes, fresh(job, "first"))
    if isinstance(restored, MaskDetector):
        _check_maps(restored, picture, len(state.classes))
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

    again, twin = _fitted(_another(detector), examples, classes, fresh(job, "second"))
    require(alike(state.weights, again.weights) and _same(found, twin.detect(picture)), SEEDED)


def _unmarked(example: Example, known: Any) -> Example:
    return Example(example.item, Boxes.certain([]), known=known)


def _check_maps(detector: MaskDetector, picture: Picture, classes: int) -> None:
    maps = detector.maps(picture)
    require(
        isinstance(maps, np.ndarray) and maps.dtype == np.float32,
        "Maps must be a NumPy array of float32.",
    )
    require(
        maps.ndim == 3 and len(maps) == classes and maps.shape[1] == maps.shape[2] > 0,
        f"Maps must be (classes, cells, cells) for {classes} classes, and are {maps.shape}.",
    )
    require(((maps >= 0) & (maps <= 1)).all(), "Maps must be probabilities, from 0 to 1.")
    require(np.allclose(maps, detector.maps(picture), atol=1e-5), "One picture must give one map.")


def _fitted(
    detector: Detector, examples: Sequence[Example], classes: list[str], job: Job
) -> tuple[DetectorState, Detector]:
    """Its state as a model's folder would keep it, and a new detector restored from that."""
    state, restored = detector.fit(examples, classes, job), _another(detector)
    settings = json.loads(json.dumps(state.settings))
    state = DetectorState(state.classes, settings, stored(state.weights))
    restored.restore(state, job.runtime)
    return state, restored


def _another(detector: Detector) -> Detector:
    return type(detector)(**detector.options.dump())


def _same(first: Boxes, second: Boxes) -> bool:
    return alike(vars(first), vars(second))
