"""The pipeline, top to bottom."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

from lcl_core import registry
from lcl_core.config.schema import Config, EncoderStart
from lcl_core.data.audit import summarise
from lcl_core.data.groups import Seen
from lcl_core.data.records import Dataset, Problem
from lcl_core.data.store import Item
from lcl_core.errors import LclError, suggest
from lcl_core.interfaces.detectors import Detector
from lcl_core.interfaces.samplers import Pool
from lcl_core.models.folder import open_model
from lcl_core.pipeline.cache import Artifact, StageCache
from lcl_core.pipeline.cohort import assemble, prepare_items
from lcl_core.pipeline.context import Context, ModelRef
from lcl_core.pipeline.detection import detect, obtain_detector, read_detections, score_detector
from lcl_core.pipeline.evaluation import Evaluation, choose_labels, evaluate
from lcl_core.pipeline.inputs import Inputs, PhotoSet, mines, pretrains
from lcl_core.pipeline.marks import Truth, read_truth
from lcl_core.pipeline.mining import mine
from lcl_core.pipeline.pretraining import pretrain, start_encoder
from lcl_core.progress import log
from lcl_core.training.runtime import Runtime

STAGES = ("prepare", "detector", "mine", "pretrain", "evaluate", "report")


@dataclass
class Outcome:
    """What the stages that ran have given."""

    context: Context
    problems: list[Problem]
    labelled: list[Item] = field(default_factory=list)
    truth: Truth | None = None
    detector: ModelRef | None = None
    detector_test: tuple[dict[str, Any], Artifact] | None = None
    pool_items: list[Item] = field(default_factory=list)
    pool: Pool | None = None
    mining_table: list[dict[str, Any]] | None = None
    encoder: ModelRef | None = None
    evaluation: Evaluation | None = None
    baseline: Evaluation | None = None
    grader: ModelRef | None = None


def check_stage(name: str) -> str:
    if name not in STAGES:
        raise LclError(f"'{name}' is not a stage. {suggest(name, STAGES)}")
    return name


def reaches(until: str, stage: str) -> bool:
    return STAGES.index(until) >= STAGES.index(stage)


def needs_detector(config: Config, until: str) -> bool:
    return until in ("detector", "mine") or (mines(config) and reaches(until, "detector"))


def run_stages(
    config: Config, inputs: Inputs, until: str, stages: StageCache, runtime: Runtime
) -> Outcome:
    plugin = _detector_plugin(config) if needs_detector(config, until) else None
    if plugin and config.reuse.detector is None and not stages.dry and not stages.has("detector"):
        plugin.check()
    generalises = plugin is None or plugin.generalises
    marked, problems, truth = _prepare_marks(config, inputs, plugin, stages)
    cohort = assemble(config, inputs, marked, generalises, stages)
    context = Context(config, cohort, stages, runtime)
    outcome = Outcome(context, cohort.problems + problems, truth=truth)
    if any(step.runs for step in stages.plan):
        for line in summarise(outcome.problems + cohort.left_out):
            log.warning("%s", line)
    if reaches(until, "evaluate"):
        outcome.labelled = choose_labels(context)
    # Early, so that a failed download costs no training.
    start = _start(context) if reaches(until, "pretrain") else None

    if needs_detector(config, until):
        outcome.detector = obtain_detector(context, truth)
        if truth and generalises:
            outcome.detector_test = score_detector(context, outcome.detector, truth)
    if not reaches(until, "mine"):
        return outcome

    items = outcome.pool_items = _pool_items(context, with_marked=not generalises)
    detections = outcome.detector and detect(context, outcome.detector, items, "mine")

    @cache
    def mined() -> tuple[Pool, list[dict[str, Any]]]:
        found = read_detections(detections, len(items)) if detections else None
        return mine(items, found, config.mining, config.preprocessing.size)

    if not stages.dry and (detections or pretrains(config)):
        outcome.pool, table = mined()
        outcome.mining_table = table if detections else None
    if not reaches(until, "pretrain"):
        return outcome

    def upstream() -> Seen:
        return outcome.detector.open("detector").seen() if outcome.detector else Seen.of()

    outcome.encoder = _reused_encoder(context) or start
    if start and pretrains(config):
        lesions = {"detections": detections.key} | config.mining.dump() if detections else None
        outcome.encoder = pretrain(context, start, items, lesions, mined, upstream)
    if outcome.encoder and reaches(until, "evaluate"):
        outcome.evaluation = evaluate(context, outcome.encoder, outcome.labelled)
        outcome.baseline = evaluate(context, start, outcome.labelled) if start else None
    return outcome


def _detector_plugin(config: Config) -> Detector | None:
    """None for another program's checkpoint, whose plugin is not known until it is read."""
    if (path := config.reuse.detector) is None:
        assert config.detector is not None
        plugin: Detector = config.detector.create()
        return plugin
    if path.is_file():
        return None
    folder = open_model(path, "detector")
    return registry.create(Detector, folder["plugin"], folder["options"])


def _prepare_marks(
    config: Config, inputs: Inputs, plugin: Detector | None, stages: StageCache
) -> tuple[list[Item], list[Problem], Truth | None]:
    if inputs.marks is None:
        return [], [], None
    cohort, marks = inputs.marks
    preprocessing = plugin.preprocessing if plugin else config.preprocessing
    photos = PhotoSet(cohort, Dataset([each.photo for each in marks.photos], marks.problems), None)
    items, problems = prepare_items(photos, preprocessing, stages)
    truth = read_truth(marks, items, config.lesions.ignore, stages)
    return items, problems + truth.problems, truth


def _pool_items(context: Context, with_marked: bool) -> list[Item]:
    """In order of contents, so that pretraining does not depend on names or on the splits' draw."""
    items = context.cohort.split("train", "val")
    if context.config.data.folds and context.config.data.pretrain_on_folds:
        items += context.cohort.split("test")
    if with_marked:
        new = ~Seen.of(items).covers_pictures(context.cohort.marked)
        photos = [
            item.photo for item, is_new in zip(context.cohort.marked, new, strict=True) if is_new
        ]
        if photos:
            extra = PhotoSet(context.cohort.marked[0].cohort, Dataset(photos), None)
            items += prepare_items(extra, context.config.preprocessing, context.cache)[0]
    return sorted(items, key=lambda item: item.facts.digest)


def _reused_encoder(context: Context) -> ModelRef | None:
    path = context.config.reuse.encoder
    if path is None:
        return None
    if path.is_dir():
        return ModelRef.reused(open_model(path, "encoder", "grader"))
    return start_encoder(context, context.config.encoder.model_copy(update={"weights": path}))


def _start(context: Context) -> ModelRef | None:
    """The encoder before pretraining: for a reused one, the start that it records."""
    path = context.config.reuse.encoder
    if path is None or path.is_file():
        return start_encoder(context, context.config.encoder)
    recorded = open_model(path, "encoder", "grader").description.get("start")
    if not recorded or recorded["weights"]:
        log.warning(
            "%s does not record a start that can be fetched, so there is no baseline.", path
        )
        return None
    seed = recorded.pop("seed", None)
    return start_encoder(context, EncoderStart.parse(recorded, str(path)), seed)
