"""`lcl run`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lcl_core.api.shorthands import overrides
from lcl_core.config.ignored import refuse_ignored
from lcl_core.config.loading import load_config
from lcl_core.config.schema import Config
from lcl_core.errors import LclError
from lcl_core.files import StrPath, digest
from lcl_core.pipeline.assembling import assemble_grader
from lcl_core.pipeline.cache import StageCache, Step
from lcl_core.pipeline.delegation import lead
from lcl_core.pipeline.exhibits import gather_exhibits
from lcl_core.pipeline.inputs import input_paths, read_inputs, refuse_without_effect
from lcl_core.pipeline.preparation import NotPrepared
from lcl_core.pipeline.publishing import earlier_run, publish, results_folder
from lcl_core.pipeline.results import results_on_test, run_metrics
from lcl_core.pipeline.stages import STAGES, check_stage, needs_detector, reaches, run_stages
from lcl_core.pretraining.trial import try_encoders
from lcl_core.support.logs import quiet
from lcl_core.support.outputs import claimed, marker, require_ours, require_outside
from lcl_core.support.progress import log
from lcl_core.support.shared_files import await_files
from lcl_core.training.host import own_randomness
from lcl_core.training.processes import together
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


@together()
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
    `detector`, `encoder` and `grader` are as on the command line.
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
    with (
        together() if runtime.world > 1 else nullcontext(),
        own_randomness(),
        nullcontext() if runtime.is_first else quiet(log),
        ExitStack() as stack,
    ):
        _check_job(out, configs, runtime)
        if runtime.is_first:
            require_outside(out, {path for config in configs for path in input_paths(config)})
            require_ours(out, purpose)
            earlier_run(out)
            if not dry_run:
                stack.enter_context(claimed(out, purpose))
        runtime.exchange()
        if not dry_run:
            # So that a folder which the nodes do not share costs no work.
            await_files([marker(out, purpose)])
            runtime.exchange()
        yield


def _check_job(out: Path, configs: Sequence[Config], runtime: Runtime) -> None:
    if runtime.world == 1:
        return
    if len(set(runtime.exchange(digest([str(out), [each.dump() for each in configs]])))) > 1:
        raise LclError(
            "The processes were given different settings or output folders. They make one run "
            "together, so give each the same, or start separate jobs."
        )
    if runtime.device.type == "cpu" and runtime.hardware.device == "auto":
        log.warning(
            "No GPU is visible, so these %d processes train on CPUs. Ask for GPUs (srun "
            "--gpus-per-node), or say that this is meant with --set hardware.device=cpu.",
            runtime.world,
        )


def execute(
    config: Config, out: Path, home: Path, runtime: Runtime, until: str, dry_run: bool
) -> RunResult:
    """Stages are kept under `home`, which a sweep's runs share. They publish no models."""

    def work() -> tuple[RunResult, list[Path]]:
        result = _execute(config, out, home, runtime, until, dry_run)
        return result, [] if dry_run else [p for p in result.results.iterdir() if p.name[0] != "."]

    result, files = lead(work, runtime)
    await_files(files)
    return result


def _execute(
    config: Config, out: Path, home: Path, runtime: Runtime, until: str, dry_run: bool
) -> RunResult:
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
    tested, report = results_on_test(outcome), None
    metrics = run_metrics(outcome, tested)
    if until == "report" and tested:
        from lcl_core.report.run import draw_run_report

        alone = cache.alone()
        report = draw_run_report(outcome, gather_exhibits(outcome, tested, alone), metrics, alone)
    publish(out, stages, outcome, tested, metrics, report)
    return RunResult(out, cache.plan, metrics, results)
