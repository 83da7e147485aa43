"""The pipeline, top to bottom."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

from lcl_core.config.schema import Config
from lcl_core.data.audit import summarise
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import Problem
from lcl_core.data.seen import Seen
from lcl_core.errors import LclError, suggest
from lcl_core.interfaces.samplers import Pool
from lcl_core.pipeline.cache import Artifact, StageCache
from lcl_core.pipeline.context import Context, ModelRef
from lcl_core.pipeline.detection import (
    detect,
    detector_plugin,
    obtain_detector,
    read_detections,
    score_detector,
    score_on_healthy_eyes,
)
from lcl_core.pipeline.evaluation import Evaluation, evaluate
from lcl_core.pipeline.inputs import Inputs, mines, pretrains
from lcl_core.pipeline.labels import choose_labels, require_scorable
from lcl_core.pipeline.marks import Truth, prepare_marks
from lcl_core.pipeline.mining import mine, pool_items
from lcl_core.pipeline.pretraining import baseline_encoder, pretrain, reused_encoder
from lcl_core.pipeline.roles import assemble
from lcl_core.support.progress import log
from lcl_core.training.runtime import Runtime

STAGES = ("prepare", "detector", "mine", "pretrain", "evaluate", "report")


@dataclass
class Outcome:
    """What the stages that ran have given."""

    context: Context
    problems: list[Problem]
    labelled: list[PreparedPhoto] = field(default_factory=list)
    truth: Truth | None = None
    detector: ModelRef | None = None
    detector_test: tuple[dict[str, Any], Artifact] | None = None
    healthy_eyes: dict[str, Any] | None = None
    pool_items: list[PreparedPhoto] = field(default_factory=list)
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
    plugin = detector_plugin(config) if needs_detector(config, until) else None
    if plugin and config.reuse.detector is None and not stages.dry and not stages.has("detector"):
        plugin.check()
    generalises = plugin is None or plugin.generalises
    marked, problems, truth = prepare_marks(config, inputs, plugin, stages)
    cohort = assemble(config, inputs, marked, generalises, stages)
    context = Context(config, cohort, stages, runtime)
    outcome = Outcome(context, cohort.problems + problems, truth=truth)
    for line in summarise(outcome.problems + cohort.left_out):
        log.warning("%s", line)
    budget = choose_labels(config, cohort)
    if reaches(until, "evaluate"):
        require_scorable(config, cohort, budget)
        outcome.labelled = budget
    # Early, so that a failed download costs no training.
    start = baseline_encoder(context) if reaches(until, "pretrain") else None

    if needs_detector(config, until):
        outcome.detector = obtain_detector(context, truth, budget)
        if truth and generalises:
            outcome.detector_test = score_detector(context, outcome.detector, truth)
        if config.lesions.healthy:
            outcome.healthy_eyes = score_on_healthy_eyes(context, outcome.detector)
    if not reaches(until, "mine"):
        return outcome

    items = outcome.pool_items = pool_items(context, with_marked=not generalises)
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

    outcome.encoder = reused_encoder(context) or start
    if start and pretrains(config):
        lesions = {"detections": detections.key} | config.mining.dump() if detections else None
        outcome.encoder = pretrain(context, start, items, lesions, mined, upstream)
    if outcome.encoder and reaches(until, "evaluate"):
        outcome.evaluation = evaluate(context, outcome.encoder, outcome.labelled)
        outcome.baseline = evaluate(context, start, outcome.labelled) if start else None
    return outcome
