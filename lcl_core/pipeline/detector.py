"""The stages that give a detector: by training one, or from another program's checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lcl_core import registry
from lcl_core.config.choices import DetectorChoice
from lcl_core.config.schema import Config
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import Boxes
from lcl_core.errors import LclError
from lcl_core.inference.detector import StoredDetector, described, open_detector
from lcl_core.interfaces.detectors import Detector, Example
from lcl_core.models.folder import model_at
from lcl_core.pipeline.ancestry import ModelRef
from lcl_core.pipeline.context import Context, Training, seeded_job
from lcl_core.pipeline.labels import graded_examples
from lcl_core.pipeline.marks import Marks, Truth
from lcl_core.pipeline.preparation import prepare_again
from lcl_core.pipeline.sharing import shareable_options
from lcl_core.support.progress import log
from lcl_core.training.runtime import Runtime


@dataclass(frozen=True)
class DetectorTraining(Training):
    name, everywhere = "detector", True
    detector: DetectorChoice
    marks: Marks
    healthy: list[PreparedPhoto]
    diseased: list[PreparedPhoto]
    seed: int
    precision: str

    def build(self, folder: Path, runtime: Runtime) -> None:
        plugin: Detector = self.detector.create()
        examples = self.marks.examples()
        examples += [Example(item, Boxes.certain([]), known="healthy") for item in self.healthy]
        examples += [Example(item, Boxes.certain([]), known="diseased") for item in self.diseased]
        job = seeded_job(runtime, folder, self.seed, "detector")
        state = plugin.fit(examples, self.marks.classes, job)
        if runtime.is_first:
            options = shareable_options(plugin, lambda each: each.restore(state, runtime))
            made = self.made() | {"grades_read": len(self.healthy) + len(self.diseased)}
            StoredDetector(self.detector.name, options, state).save(folder, made, self.record())


@dataclass(frozen=True)
class Adopting(Training):
    """From another program's checkpoint, or from within a grader."""

    name = "detector"
    checkpoint: Path

    def build(self, folder: Path, runtime: Runtime) -> None:
        made = self.made()
        if grader := model_at(self.checkpoint):
            made |= grader["made"].get("detector", {})
        StoredDetector.open(self.checkpoint).save(folder, made, self.record())


def obtain_detector(
    context: Context, truth: Truth | None, labelled: Sequence[PreparedPhoto]
) -> ModelRef:
    path, gates = context.config.given_detector, context.cohort.gates
    if path and context.config.reuse.detector is None and not context.config.adapts:
        name = context.config.lesions.default_detector
        log.warning("No lesion marks are given (--lesions), so the detector '%s' finds them.", name)
    if path and path.is_dir():
        if (model := open_detector(path)).kind == "detector":
            return ModelRef.reused(model)
        path = model.path
    stage = Adopting(path) if path else _training(context, truth, labelled)
    return ModelRef.made_by(context.train(stage, [gates.upstream, gates.detector]))


def _training(context: Context, truth: Truth | None, labelled: Sequence[PreparedPhoto]) -> Training:
    config = context.config
    assert config.detector is not None and truth is not None
    marks = truth.of(context.cohort.marked_for("train"))
    if not any(marks.boxes):
        raise LclError(
            f"{config.lesions.path}: no marked lesion is left to train the detector, "
            "once test photographs and their copies are set aside."
        )
    healthy, diseased = (
        prepare_again(eyes, config.detector.create().preprocessing, context.cache)
        for eyes in graded_examples(config, context.cohort, labelled)
    )
    return DetectorTraining(
        config.detector, marks, healthy, diseased, config.seed, context.precision
    )


def detector_plugin(config: Config) -> Detector | None:
    """None for another program's checkpoint, whose plugin is not known until it is read."""
    if (path := config.given_detector) is None:
        assert config.detector is not None
        plugin: Detector = config.detector.create()
        return plugin
    if path.is_file():
        return None
    about = described(open_detector(path))
    return registry.create(Detector, about["plugin"], about["options"])
