"""Scores runs that have no folders. Those that differ only in their labels share all but a head."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import or_
from pathlib import Path
from tempfile import TemporaryDirectory

from lcl_core.config.schema import Config
from lcl_core.data.items import PreparedPhoto, grades_of
from lcl_core.data.seen import Seen
from lcl_core.metrics.grading import quadratic_kappa
from lcl_core.pipeline.cache import StageCache, Step
from lcl_core.pipeline.delegation import lead
from lcl_core.pipeline.fitting import Head
from lcl_core.pipeline.inputs import Inputs, read_inputs
from lcl_core.pipeline.labels import choose_labels
from lcl_core.pipeline.preparation import NotPrepared
from lcl_core.pipeline.results import not_tested
from lcl_core.pipeline.stages import Outcome, needs_detector, run_stages
from lcl_core.support.progress import log
from lcl_core.sweeps.grid import Arm
from lcl_core.sweeps.statistics import Answers, Score
from lcl_core.training.runtime import Runtime

#: The keys of `data` that say whose grades are read.
LABEL_KEYS = {"label_fraction", "label_count", "label_draw"}


def score_draws(
    arms: Sequence[Arm], stages: Path, dry: bool
) -> tuple[list[Score | None], list[Step]]:
    """A run has no score if its set has too few grades for it."""
    alike = defaultdict(list)
    for number, arm in enumerate(arms):
        alike[arm.config.model_dump_json(exclude={"data": LABEL_KEYS})].append(number)
    for numbers in alike.values():
        # The first run's splits serve all, and with all labels one that adapts may hold none out.
        numbers.sort(key=lambda number: not arms[number].config.data.limits_labels)
    # What trained any arm's models tests no arm, so that all are compared on the same people.
    seen = reduce(or_, (_inputs(arms[first].config).seen for first, *_ in alike.values()))
    scores: dict[int, Score | None] = {}
    plan: list[Step] = []
    for place, numbers in enumerate(alike.values(), start=1):
        first = arms[numbers[0]]
        log.info("Runs like %s (%d of %d)", ", ".join(first.cell), place, len(alike))
        runtime = Runtime(first.config.hardware, distributed=True)
        configs, cache = [arms[n].config for n in numbers], StageCache(stages, runtime, dry)
        own, steps = lead(partial(_score_alike, configs, seen, cache, runtime), runtime)
        scores |= dict(zip(numbers, own, strict=False))
        plan += steps
    return [scores.get(number) for number in range(len(arms))], plan


def _inputs(config: Config) -> Inputs:
    return read_inputs(config, True, needs_detector(config, "evaluate"))


def _score_alike(
    configs: Sequence[Config], seen: Seen, cache: StageCache, runtime: Runtime
) -> tuple[list[Score | None], list[Step]]:
    inputs = replace(_inputs(configs[0]), seen=seen)
    try:
        return list(_scores(configs, inputs, cache, runtime)), cache.plan
    except NotPrepared:
        return [], [*cache.plan, Step("the rest", True, "depends on the prepared photographs")]


def _scores(
    configs: Sequence[Config], inputs: Inputs, cache: StageCache, runtime: Runtime
) -> Iterator[Score | None]:
    cohort = run_stages(configs[0], inputs, "prepare", cache, runtime).context.cohort
    splits = ("train",) if configs[0].data.full_validation else ("train", "val")
    available, outcome = len(cohort.graded(*splits)), None
    known: dict[tuple[str, ...], Score] = {}
    for config in configs:
        # Such a run would cross-validate, which no other arm does.
        untested = config.adapts and not cohort.graded("test")
        if untested or (config.data.label_count or 0) > available:
            yield None
            continue
        labelled = choose_labels(config, outcome.context.cohort if outcome else cohort)
        key = tuple(str(item.photo.path) for item in labelled)
        if key not in known:
            is_built = outcome is None or _labels_train_more(config)
            if outcome is None or is_built:
                outcome = run_stages(config, inputs, "evaluate", cache, runtime, baseline=False)
            known[key] = Score({}) if cache.dry else _score(outcome, None if is_built else labelled)
        yield known[key]


def _labels_train_more(config: Config) -> bool:
    """Whether a network learns from them, and not only a head."""
    lesions = config.lesions
    teach = config.finds_lesions and (lesions.healthy or lesions.self_training)
    return (teach and not config.given_detector) or not config.evaluator.create().frozen


def _score(outcome: Outcome, labelled: list[PreparedPhoto] | None) -> Score:
    """Of the outcome's own head, or of one that is fitted on other labels and is not stored."""
    evaluation, cohort = outcome.evaluation, outcome.context.cohort
    assert evaluation is not None
    stage, test = evaluation.stage, cohort.graded("test")
    if labelled is None:
        head = Head.read(evaluation.fit.folder)
    else:
        cohort.gates.grader.require("head", labelled, Seen.of())
        stage = replace(stage, labelled=labelled, people=cohort.people_of(labelled))
        with TemporaryDirectory() as scratch:
            head = stage.fit(Path(scratch), Runtime(outcome.context.config.hardware))
    truth, grades = (
        grades_of(test),
        head.decision.grades(head.score(stage, evaluation.features, test)),
    )
    names: dict[int, str] = {}
    people = [
        names.setdefault(person, item.facts.digest)
        for person, item in zip(cohort.people_of(test).tolist(), test, strict=True)
    ]
    metrics = {"kappa": quadratic_kappa(truth, grades), "labels": len(stage.labelled)}
    return Score(metrics | not_tested(outcome), Answers(people, truth, grades))
