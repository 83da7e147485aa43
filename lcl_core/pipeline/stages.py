"""The pipeline, top to bottom."""

from dataclasses import dataclass, field
from typing import Any

from lcl_core.config.schema import Config
from lcl_core.data.audit import summarise
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import Problem
from lcl_core.data.site_key import obtain_site_key
from lcl_core.errors import LclError, suggest
from lcl_core.interfaces.samplers import Pool
from lcl_core.pipeline.ancestry import ModelRef
from lcl_core.pipeline.cache import StageCache
from lcl_core.pipeline.context import Context
from lcl_core.pipeline.detection import Scoring, detect, score_detector, score_on_healthy_eyes
from lcl_core.pipeline.detector import detector_plugin, obtain_detector
from lcl_core.pipeline.evaluation import Evaluation, evaluate
from lcl_core.pipeline.gathering import gather
from lcl_core.pipeline.inputs import Inputs
from lcl_core.pipeline.labels import choose_labels, require_scorable
from lcl_core.pipeline.marks import Truth, prepare_marks
from lcl_core.pipeline.mining import Lesions, mine, pool_items
from lcl_core.pipeline.preparation import PreparedSet
from lcl_core.pipeline.pretraining import baseline_encoder, pretrain, reused_encoder
from lcl_core.pipeline.roles import assign_roles
from lcl_core.support.progress import log
from lcl_core.training.runtime import Runtime

STAGES = ("prepare", "detector", "mine", "pretrain", "evaluate", "report")


@dataclass
class Outcome:
    """What the stages that ran have given."""

    context: Context
    until: str
    problems: list[Problem]
    marked: PreparedSet | None = None
    truth: Truth | None = None
    labelled: list[PreparedPhoto] = field(default_factory=list)
    detector: ModelRef | None = None
    detector_test: tuple[dict[str, Any], Scoring] | None = None
    healthy_eyes: dict[str, Any] | None = None
    pool_items: list[PreparedPhoto] = field(default_factory=list)
    pool: Pool | None = None
    mining_table: list[dict[str, Any]] | None = None
    encoder: ModelRef | None = None
    evaluation: Evaluation | None = None
    baseline: Evaluation | None = None
    grader: ModelRef | None = None

    @property
    def is_pretrained(self) -> bool:
        """Whether the grader is another than the starting encoder's."""
        if self.baseline is None or self.evaluation is None:
            return True
        return self.baseline.fit != self.evaluation.fit


def check_stage(name: str) -> str:
    if name not in STAGES:
        raise LclError(f"'{name}' is not a stage. {suggest(name, STAGES)}")
    return name


def reaches(until: str, stage: str) -> bool:
    return STAGES.index(until) >= STAGES.index(stage)


def needs_detector(config: Config, until: str) -> bool:
    return until in ("detector", "mine") or (config.finds_lesions and reaches(until, "detector"))


def run_stages(
    config: Config,
    inputs: Inputs,
    until: str,
    stages: StageCache,
    runtime: Runtime,
    baseline: bool = True,
) -> Outcome:
    plugin = detector_plugin(config) if needs_detector(config, until) else None
    if plugin and config.given_detector is None and not stages.dry and not stages.has("detector"):
        plugin.check()
    generalises = plugin is None or plugin.generalises
    marked, truth, problems = None, None, []
    if inputs.marked:
        preprocessing = plugin.preprocessing if plugin else config.preprocessing
        marked, truth = prepare_marks(config, inputs.marked, preprocessing, stages)
        problems = marked.problems + truth.problems
    gathered = gather(inputs, marked, config.preprocessing, stages)
    cohort = assign_roles(
        config, gathered, inputs.seen, inputs.seen_by_detector, generalises, stages
    )
    context = Context(config, cohort, stages, runtime)
    outcome = Outcome(context, until, cohort.problems + problems, marked, truth)
    for line in summarise(outcome.problems + cohort.left_out):
        log.warning("%s", line)
    if until == "prepare":
        return outcome

    budget = choose_labels(config, cohort)
    if reaches(until, "evaluate"):
        require_scorable(config, cohort, budget)
        outcome.labelled = budget
    # Early, so that neither a folder that cannot be written nor a download costs any training.
    if not stages.dry and any(item.patient_keys for item in gathered.items):
        obtain_site_key()
    start = baseline_encoder(context) if config.embeds and reaches(until, "pretrain") else None

    if needs_detector(config, until):
        outcome.detector = obtain_detector(context, truth, budget)
        if truth and generalises:
            outcome.detector_test = score_detector(context, outcome.detector, truth)
        if config.lesions.healthy:
            outcome.healthy_eyes = score_on_healthy_eyes(context, outcome.detector)
    if not reaches(until, "mine"):
        return outcome

    items, lesions = pool_items(context, inputs, with_marked=not generalises), None
    if outcome.detector and (config.mines or until == "mine"):
        detections = detect(context, outcome.detector, items, "mine")
        lesions = Lesions(detections, config.mining, config.lesions.ignore)
    if not stages.dry and (lesions or config.pretrains):
        outcome.pool_items = items
        outcome.pool, outcome.mining_table = mine(items, lesions, config.preprocessing.size)
    if not reaches(until, "pretrain"):
        return outcome

    outcome.encoder = (reused_encoder(context) or start) if config.embeds else None
    if start and config.pretrains:
        outcome.encoder = pretrain(context, start, items, lesions)
    if reaches(until, "evaluate"):
        outcome.evaluation = evaluate(context, outcome.encoder, outcome.detector, budget)
        if start and baseline:
            outcome.baseline = evaluate(context, start, outcome.detector, budget)
    return outcome
