"""The stages that run a detector, and score it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcl_core import registry
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import Boxes
from lcl_core.data.scale import plain
from lcl_core.files import read_json, write_json
from lcl_core.imaging.picture import Picture
from lcl_core.inference.detector import LesionDetector, StoredDetector
from lcl_core.interfaces.detectors import MaskDetector
from lcl_core.interfaces.lesion_maps import packed_shapes
from lcl_core.metrics.detection import average_precision
from lcl_core.metrics.segmentation import PixelCounts, drawn_mask
from lcl_core.pipeline.ancestry import ModelRef
from lcl_core.pipeline.artifact import Artifact
from lcl_core.pipeline.cache import Stage
from lcl_core.pipeline.context import Context
from lcl_core.pipeline.keys import Originals
from lcl_core.pipeline.marks import Marks, Truth
from lcl_core.pipeline.shapes import decode_shape
from lcl_core.pipeline.shards import Arrays, read_shards, write_shards
from lcl_core.training.runtime import Runtime

_METRICS = "metrics.json"


@dataclass(frozen=True)
class Detecting(Stage):
    """Every box is kept with its score, so another threshold costs nothing."""

    name, everywhere = "mine", True
    detector: ModelRef
    #: The revision of the code that runs it.
    plugin: str | None
    photographs: Originals
    precision: str
    #: It rises when more is stored.
    version: int = 2

    def build(self, folder: Path, runtime: Runtime) -> None:
        model = LesionDetector(StoredDetector.open(self.detector.path), runtime)
        load = partial(PreparedPhoto.picture, preprocessing=model.preprocessing)

        def find(picture: Picture) -> Arrays:
            found = model.findings(picture)
            boxes = found.boxes.moved(picture.facts.crop.to_prepared(found.boxes.xyxy))
            shapes, counts = packed_shapes(found.maps, boxes, found.size), np.array([len(boxes)])
            return vars(found.boxes) | {"shapes": shapes, "counts": counts}

        def work(shard: Sequence[PreparedPhoto]) -> Arrays:
            found = list(model.over(shard, load, find))
            return {key: np.concatenate([each[key] for each in found]) for key in found[0]}

        write_shards(folder, self.photographs.items, work, runtime, "Detecting")


@dataclass(frozen=True)
class Detections:
    detector: ModelRef
    artifact: Artifact
    count: int

    @property
    def classes(self) -> list[str]:
        return self.detector.open("detector")["classes"]

    def read(self) -> Iterator[Boxes]:
        """For each photograph, in pixels of the original."""
        return (boxes for boxes, _ in self.with_shapes())

    def with_shapes(self) -> Iterator[tuple[Boxes, NDArray[np.uint8]]]:
        for shard in read_shards(self.artifact.folder, self.count):
            ends, shapes = np.cumsum(shard.pop("counts")), shard.pop("shapes")
            for rows in map(slice, [0, *ends], ends):
                yield Boxes(**{key: array[rows] for key, array in shard.items()}), shapes[rows]


@dataclass(frozen=True)
class Scoring(Stage):
    name = "score-detector"
    detections: Detections
    marks: Marks

    def build(self, folder: Path, runtime: Runtime) -> None:
        own, marks = self.detections.classes, self.marks
        found = [marks.relabelled(each, own) for each in self.detections.read()]
        metrics = average_precision(marks.boxes, found, marks.classes)
        if not {*map(plain, own)} & {*map(plain, marks.classes)}:
            note = f"The marks have none of the detector's classes, {own}."
            metrics = {"ap50": None, "note": note}
        else:
            metrics |= self._of_masks(runtime)
        write_json(folder / _METRICS, metrics)

    def _of_masks(self, runtime: Runtime) -> dict[str, Any]:
        """Each class's AUPR on the pixels of the originals, where both sides outline lesions."""
        marks, stored = self.marks, StoredDetector.open(self.detections.detector.path)
        outlines = issubclass(registry.load("detectors", stored.plugin), MaskDetector)
        if not (outlines and all(map(all, marks.shapes))):
            return {}
        model = LesionDetector(stored, runtime)
        own = {plain(name): label for label, name in enumerate(model.classes)}
        counts = {name: PixelCounts() for name in marks.classes if plain(name) in own}
        for item, boxes, shapes in zip(marks.photographs, marks.boxes, marks.shapes, strict=True):
            findings, facts = model.findings(item.picture(model.preprocessing)), item.facts
            for name, each in counts.items():
                rows = np.flatnonzero(boxes.labels == marks.classes.index(name))
                drawn = [decode_shape(shapes[row] or "") for row in rows]
                truth = drawn_mask(boxes.xyxy[rows], drawn, facts.height, facts.width)
                each.add(findings.in_original(own[plain(name)]), truth)
        areas = {name: area for name, each in counts.items() if (area := each.aupr()) is not None}
        return {"aupr": fmean(areas.values()), "aupr_by_class": areas} if areas else {}


def plugin_revision(detector: ModelRef) -> str | None:
    if not detector.exists:
        return None
    return registry.revision("detectors", detector.open("detector")["plugin"])


def detect(
    context: Context, detector: ModelRef, items: Sequence[PreparedPhoto], name: str
) -> Detections:
    stage = Detecting(detector, plugin_revision(detector), Originals(items), context.precision)
    return Detections(detector, context.cache.run(stage, name), len(items))


def score_detector(
    context: Context, detector: ModelRef, truth: Truth
) -> tuple[dict[str, Any], Scoring] | None:
    """The metrics on the marked test photographs, and the marks and detections behind them."""
    if not (items := context.cohort.marked_for("test")):
        return None
    stage = Scoring(detect(context, detector, items, "detect-test"), truth.of(items))
    artifact = context.cache.run(stage)
    return (read_json(artifact.folder / _METRICS), stage) if artifact.exists else None


def score_on_healthy_eyes(context: Context, detector: ModelRef) -> dict[str, Any] | None:
    """How many of the graded test set's lowest-grade eyes are clear of findings that are mined."""
    config = context.config
    lowest = min(config.data.scale.grades)
    items = [item for item in context.cohort.graded("test") if item.photo.grade == lowest]
    if not items:
        return None
    detections = detect(context, detector, items, "detect-healthy")
    if not detections.artifact.exists:
        return None
    threshold = np.float32(config.mining.threshold)
    clear = sum(not (each.scores >= threshold).any() for each in detections.read())
    return {"n": len(items), "clear": clear, "share_clear": clear / len(items)}
