"""What a run's report shows beside its metrics. It is computed here, and the page only draws it."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from lcl_core.data.items import grades_of
from lcl_core.data.records import Boxes
from lcl_core.imaging.picture import Picture
from lcl_core.metrics.curves import Curve, roc_points
from lcl_core.pipeline.cache import StageCache
from lcl_core.pipeline.evaluation import Evaluation
from lcl_core.pipeline.exhibit_stages import ARRAYS, EmbeddingMap, Exhibit, LabelCurve, SampledViews
from lcl_core.pipeline.keys import Pictures
from lcl_core.pipeline.results import Tested
from lcl_core.pipeline.shards import Arrays
from lcl_core.pipeline.stages import Outcome
from lcl_core.training.logs import LOSSES

_DETECTIONS, _ERRORS, _MOST_POINTS, _LOSS_POINTS = 3, 8, 2000, 60


@dataclass(frozen=True)
class MarkedPicture:
    #: Its place among the marked test photographs, from 1.
    number: int
    picture: Picture
    truth: Boxes
    found: Boxes


@dataclass(frozen=True)
class Mistake:
    #: Its row in `predictions.csv`, from 1.
    number: int
    pixels: NDArray[np.uint8]
    truth: int
    grade: int


@dataclass(frozen=True)
class Exhibits:
    roc: dict[str, Curve]
    label_curves: dict[str, Curve]
    losses: dict[str, Curve]
    #: `points` (n, 2), and their `grades`.
    embedding: Arrays | None
    #: For each window: (1 + views, side, side, 3), as sampled and then as the encoder sees it.
    views: list[NDArray[np.uint8]]
    classes: list[str]
    detections: list[MarkedPicture]
    mistakes: list[Mistake]


def gather_exhibits(outcome: Outcome, tested: Tested, cache: StageCache) -> Exhibits:
    config, evaluation = outcome.context.config, outcome.evaluation
    assert evaluation is not None

    def stored(stage: Exhibit) -> Arrays:
        return load_file(cache.run(stage).folder / ARRAYS)

    arms = {"This grader": (evaluation, tested.main)}
    if outcome.baseline and tested.baseline and outcome.is_pretrained:
        arms["Starting encoder"] = (outcome.baseline, tested.baseline)
    roc, referable_from = {}, config.data.scale.referable_from
    if referable_from is not None:
        positive = grades_of(tested.items) >= referable_from
        if len({*positive}) == 2:
            roc = {name: roc_points(positive, arm.scores) for name, (_, arm) in arms.items()}
    label_curves = {
        name: Curve(**stored(LabelCurve(arm.stage, arm.fit, tested.items)))
        for name, (arm, _) in arms.items()
        if arm.stage.features
    }
    embedding = None
    if len(shown := tested.items[:: -(-len(tested.items) // _MOST_POINTS)]) > 2:
        embedding = stored(EmbeddingMap(evaluation.features, shown))
    views = []
    if config.pretrain and outcome.pool:
        stage = SampledViews(config.pretrain, outcome.pool, Pictures(outcome.pool_items))
        views = list(stored(stage)["views"])
    classes = outcome.truth.classes if outcome.truth else []
    losses, detections = _losses(outcome, evaluation), _detections(outcome)
    return Exhibits(
        roc, label_curves, losses, embedding, views, classes, detections, _mistakes(tested)
    )


def _detections(outcome: Outcome) -> list[MarkedPicture]:
    """The first marked test photographs, not the best."""
    if not outcome.detector_test:
        return []
    marks, detections = outcome.detector_test[1].marks, outcome.detector_test[1].detections
    own, shown = detections.classes, []
    for row, boxes in enumerate(islice(detections.read(), _DETECTIONS)):
        item, boxes = marks.photographs[row], marks.relabelled(boxes, own)
        kept = boxes[boxes.scores >= outcome.context.config.mining.threshold]
        picture = Picture(item.pixels(), item.facts)
        shown.append(MarkedPicture(row + 1, picture, marks.boxes[row], kept))
    return shown


def _mistakes(tested: Tested) -> list[Mistake]:
    truth, predicted = grades_of(tested.items), tested.main.grades
    order = np.lexsort((-abs(tested.main.scores - truth), -abs(predicted - truth)))
    return [
        Mistake(row + 1, tested.items[row].pixels(), int(truth[row]), int(predicted[row]))
        for row in order[:_ERRORS].tolist()
        if predicted[row] != truth[row]
    ]


def _losses(outcome: Outcome, evaluation: Evaluation) -> dict[str, Curve]:
    folders = {
        "Detector": outcome.detector and outcome.detector.path,
        "Pretraining": outcome.encoder and outcome.encoder.path,
        "Fine-tuning": evaluation.fit.folder,
    }
    logs = {title: _read_log(folder / LOSSES) for title, folder in folders.items() if folder}
    return {title: curve for title, curve in logs.items() if curve}


def _read_log(path: Path) -> Curve | None:
    """A log is no result, so one that is lost or cut only shortens the plot."""
    lines = path.read_text(errors="replace").split("\n")[1:-1] if path.exists() else []
    if not lines:
        return None
    rows = np.genfromtxt(lines, delimiter=",", usecols=(0, 1), ndmin=2, invalid_raise=False)
    parts = np.array_split(rows, min(len(rows), _LOSS_POINTS))
    steps, losses = np.transpose([part.mean(axis=0) for part in parts])
    return Curve(steps, losses)
