"""The stages that train a detector, run it, and score it."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lcl_core import registry
from lcl_core.config.schema import Config
from lcl_core.data.items import PreparedPhoto, contents
from lcl_core.data.records import Boxes
from lcl_core.data.scale import plain
from lcl_core.data.seen import Seen
from lcl_core.errors import LclError
from lcl_core.files import file_digest, read_json, write_json
from lcl_core.inference.detector import LesionDetector, StoredDetector
from lcl_core.interfaces.detectors import Detector, Example
from lcl_core.metrics.detection import average_precision
from lcl_core.models.folder import open_model
from lcl_core.models.provenance import provenance
from lcl_core.pipeline.cache import Artifact
from lcl_core.pipeline.context import Context, ModelRef
from lcl_core.pipeline.labels import graded_examples
from lcl_core.pipeline.marks import Truth
from lcl_core.pipeline.preparation import prepare_again
from lcl_core.pipeline.shards import Arrays, read_shards, write_shards
from lcl_core.support.parallel import ahead


def obtain_detector(
    context: Context, truth: Truth | None, labelled: Sequence[PreparedPhoto]
) -> ModelRef:
    path = context.config.reuse.detector
    if path is None:
        assert truth is not None
        return _train(context, truth, labelled)
    if path.is_dir():
        return ModelRef.reused(open_model(path, "detector"))
    recipe = {"checkpoint": file_digest(path)}

    def adopt(folder: Path) -> None:
        StoredDetector.open(path).save(folder, provenance(recipe, 0), Seen.of())

    return ModelRef.made_by(context.cache.stage("detector", recipe, adopt))


def _train(context: Context, truth: Truth, labelled: Sequence[PreparedPhoto]) -> ModelRef:
    choice = context.config.detector
    assert choice is not None
    items = [item for item in context.cohort.marked if item.photo.split == "train"]
    if not any(truth.of(items)):
        raise LclError(
            f"{context.config.lesions.path}: no marked lesion is left to train the detector, "
            "once test photographs and their copies are set aside."
        )
    plugin: Detector = choice.create()
    healthy, diseased = (
        prepare_again(eyes, plugin.preprocessing, context.cache)
        for eyes in graded_examples(context.config, context.cohort, labelled)
    )
    recipe = {
        "detector": choice.recipe(),
        "marks": truth.contents(items),
        "healthy": contents(healthy),
        "diseased": contents(diseased),
        "seed": context.config.seed,
    }

    def build(folder: Path) -> None:
        examples = [
            Example(
                item, boxes.moved(item.facts.crop.to_prepared(boxes.xyxy)), truth.shapes_of(item)
            )
            for item, boxes in zip(items, truth.of(items), strict=True)
        ]
        examples += [Example(item, Boxes.certain([]), known="healthy") for item in healthy]
        examples += [Example(item, Boxes.certain([]), known="diseased") for item in diseased]
        state = plugin.fit(examples, truth.classes, context.job(folder, "detector"))
        if context.runtime.is_first:
            stored = StoredDetector(choice.name, plugin.options.dump(), state)
            made = provenance(recipe, len(examples)) | {"grades_read": len(healthy + diseased)}
            stored.save(folder, made, Seen.of(items + healthy + diseased))

    return ModelRef.made_by(context.cache.stage("detector", recipe, build, everywhere=True))


def detect(
    context: Context, detector: ModelRef, items: Sequence[PreparedPhoto], name: str
) -> Artifact:
    """Every box is kept with its score, so another threshold costs nothing."""

    def build(folder: Path) -> None:
        model = LesionDetector(StoredDetector.open(detector.path), context.runtime)
        load = partial(PreparedPhoto.picture, preprocessing=model.preprocessing)

        def work(shard: Sequence[PreparedPhoto]) -> Arrays:
            found = [model.find(picture) for picture in ahead(load, shard)]
            arrays = {
                key: np.concatenate([vars(each)[key] for each in found]) for key in vars(found[0])
            }
            return arrays | {"counts": np.array([len(each) for each in found])}

        write_shards(folder, items, work, context.runtime, "Detecting")

    recipe = {"detector": detector.key, "photographs": contents(items)}
    if context.config.reuse.detector and detector.path.is_dir():
        recipe["plugin"] = registry.revision("detectors", detector.open("detector")["plugin"])
    return context.cache.stage(name, recipe, build, everywhere=True)


def read_detections(artifact: Artifact, count: int) -> Iterator[Boxes]:
    """For each photograph, in pixels of the original."""
    for shard in read_shards(artifact.folder, count):
        ends = np.cumsum(shard.pop("counts"))
        for start, end in zip([0, *ends], ends, strict=False):
            yield Boxes(**{key: array[start:end] for key, array in shard.items()})


def score_detector(
    context: Context, detector: ModelRef, truth: Truth
) -> tuple[dict[str, Any], Artifact] | None:
    """The figures on the marked test photographs, and the detections behind them."""
    items = [item for item in context.cohort.marked if item.photo.split == "test"]
    if not items:
        return None
    detections = detect(context, detector, items, "detect-test")

    def build(folder: Path) -> None:
        own = detector.open("detector")["classes"]
        found = [truth.relabelled(each, own) for each in read_detections(detections, len(items))]
        figures = average_precision(truth.of(items), found, truth.classes)
        if not {*map(plain, own)} & {*map(plain, truth.classes)}:
            figures = {
                "ap50": None,
                "note": f"The marks have none of the detector's classes, {own}.",
            }
        write_json(folder / "figures.json", figures)

    recipe = {"detections": detections.key, "marks": truth.contents(items)}
    artifact = context.cache.stage("score-detector", recipe, build)
    return (read_json(artifact.folder / "figures.json"), detections) if artifact.exists else None


def score_on_healthy_eyes(context: Context, detector: ModelRef) -> dict[str, Any] | None:
    """How many of the graded test set's lowest-grade eyes are clear of findings that are mined."""
    config = context.config
    lowest = min(config.data.scale.grades)
    items = [item for item in context.cohort.graded("test") if item.photo.grade == lowest]
    if not items:
        return None
    detections = detect(context, detector, items, "detect-healthy")
    if not detections.exists:
        return None
    threshold = np.float32(config.mining.threshold)
    clear = sum(
        not (each.scores >= threshold).any() for each in read_detections(detections, len(items))
    )
    return {"n": len(items), "clear": clear, "share_clear": clear / len(items)}


def detector_plugin(config: Config) -> Detector | None:
    """None for another program's checkpoint, whose plugin is not known until it is read."""
    if (path := config.reuse.detector) is None:
        assert config.detector is not None
        plugin: Detector = config.detector.create()
        return plugin
    if path.is_file():
        return None
    folder = open_model(path, "detector")
    return registry.create(Detector, folder["plugin"], folder["options"])
