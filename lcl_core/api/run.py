"""`lcl run`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lcl_core.api.shorthands import overrides
from lcl_core.config.ignored import refuse_ignored
from lcl_core.config.loading import load_config
from lcl_core.config.schema import Config
from lcl_core.errors import LclError
from lcl_core.files import StrPath
from lcl_core.pipeline.assembling import assemble_grader
from lcl_core.pipeline.cache import StageCache, Step
from lcl_core.pipeline.exhibits import gather_exhibits
from lcl_core.pipeline.inputs import input_paths, read_inputs, refuse_without_effect
from lcl_core.pipeline.preparation import NotPrepared
from lcl_core.pipeline.publishing import earlier_run, publish, results_folder
from lcl_core.pipeline.results import results_on_test, run_metrics
from lcl_core.pipeline.stages import STAGES, check_stage, needs_detector, reaches, run_stages
from lcl_core.pretraining.trial import try_encoders
from lcl_core.support.logs import quiet
from lcl_core.support.outputs import claimed, require_ours, require_outside
from lcl_core.support.progress import log
from lcl_core.training.host import own_randomness
from lcl_core.training.runtime import Runtime


@dataclass(frozen=True)
class RunResult:
    folder: Path
    #: Each stage, whether it ran or would run, and why.
    plan: list[Step]
    #: As in `metrics.json`. Empty for a dry run.
    metrics: dict[str, Any]
    #: Where `metrics.json` is: `folder`, unless that holds a run that went further.
    results: Path


def run(
    config: StrPath,
    out: StrPath,
    *,
    settings: Mapping[str, Any] | None = None,
    until: str = "report",
    dry_run: bool = False,
    **shorthands: Any,
) -> RunResult:
    """Runs a preset or YAML file into the folder `out`, reusing the stages that are unchanged.

    `settings` has dotted keys, as `--set` does. `data`, `labels`, `columns`, `scale`, `lesions`,
    `detector` and `encoder` are as on the command line.
    """
    loaded = load_config(config, overrides(settings, shorthands))
    check_configs([loaded], check_stage(until))
    runtime = Runtime(loaded.hardware, distributed=True)
    with workspace(Path(out), "run", [loaded], runtime, dry_run):
        return execute(loaded, Path(out), Path(out), runtime, until, dry_run)


def check_configs(configs: Sequence[Config], until: str) -> None:
    """What can be refused without reading any data, for all of a sweep's runs at once."""
    missing = {str(p): None for config in configs for p in input_paths(config) if not p.exists()}
    refuse_ignored(configs, until)
    if missing:
        raise LclError("\n".join(f"{path}: no such file or folder." for path in missing))
    for config in configs if reaches(until, "pretrain") else ():
        try_encoders(config)


@contextmanager
def workspace(
    out: Path, purpose: str, configs: Sequence[Config], runtime: Runtime, dry_run: bool
) -> Iterator[None]:
    """Owns `out` meanwhile."""
    require_outside(out, {path for config in configs for path in input_paths(config)})
    require_ours(out, purpose)
    earlier_run(out)
    with (
        own_randomness(),
        nullcontext() if runtime.is_first else quiet(log),
        claimed(out, purpose) if runtime.is_first and not dry_run else nullcontext(),
    ):
        runtime.barrier()
        yield
        runtime.barrier()


def execute(
    config: Config, out: Path, home: Path, runtime: Runtime, until: str, dry_run: bool
) -> RunResult:
    """Stages are kept under `home`, which a sweep's runs share. They publish no models."""
    detects, stages = needs_detector(config, until), home / "stages"
    results = results_folder(out, until)
    inputs = read_inputs(config, reaches(until, "evaluate"), detects)
    if out == home:
        refuse_without_effect([(config, inputs)])
    cache = StageCache(stages, runtime, dry_run)
    try:
        outcome = run_stages(config, inputs, until, cache, runtime)
    except NotPrepared:
        later = [s for s in STAGES[1:-1] if reaches(until, s) and (detects or s not in STAGES[1:3])]
        cache.plan += [Step(stage, True, "depends on the prepared photographs") for stage in later]
        return RunResult(out, cache.plan, {}, results)
    if outcome.evaluation and out == home:
        outcome.grader = assemble_grader(outcome.context, outcome.evaluation)
    if dry_run:
        return RunResult(out, cache.plan, {}, results)
    metrics: dict[str, Any] = {}
    if runtime.is_first:
        tested, report = results_on_test(outcome), None
        metrics = run_metrics(outcome, tested)
        if until == "report" and tested:
            from lcl_core.report.run import draw_run_report

            alone = cache.alone()
            report = draw_run_report(
                outcome, gather_exhibits(outcome, tested, alone), metrics, alone
            )
        publish(out, stages, outcome, tested, metrics, report)
    return RunResult(out, cache.plan, runtime.broadcast(metrics), results)
