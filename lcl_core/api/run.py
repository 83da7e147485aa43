"""`lcl run`."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from lcl_core.config.loading import load_config
from lcl_core.config.schema import Config
from lcl_core.errors import suggest
from lcl_core.files import StrPath
from lcl_core.models.encoder import Encoder, check_architecture
from lcl_core.pipeline.cache import StageCache, Step
from lcl_core.pipeline.evaluation import assemble_grader
from lcl_core.pipeline.inputs import input_paths, pretrains, read_inputs
from lcl_core.pipeline.preparation import NotPrepared
from lcl_core.pipeline.publishing import REPORT, publish
from lcl_core.pipeline.results import results_on_test, run_metrics
from lcl_core.pipeline.stages import STAGES, check_stage, needs_detector, reaches, run_stages
from lcl_core.support.formats import read_stamped
from lcl_core.support.outputs import claimed, require_ours, require_outside
from lcl_core.support.progress import log
from lcl_core.training.runtime import Runtime

#: The options of `lcl run` that stand for config keys.
SHORTHANDS = {
    "data": "data.path",
    "labels": "data.labels",
    "columns": "data.columns",
    "scale": "data.scale",
    "lesions": "lesions.path",
    "detector": "reuse.detector",
    "encoder": "reuse.encoder",
}


@dataclass(frozen=True)
class RunResult:
    folder: Path
    #: Each stage, whether it ran or would run, and why.
    plan: list[Step]
    #: As in `metrics.json`. Empty for a dry run.
    metrics: dict[str, Any]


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
    check_stage(until)
    runtime = Runtime(loaded.hardware, distributed=True)
    with workspace(Path(out), "run", [loaded], runtime, dry_run):
        return execute(loaded, Path(out), Path(out), runtime, until, dry_run)


def overrides(settings: Mapping[str, Any] | None, shorthands: Mapping[str, Any]) -> dict[str, Any]:
    for name in shorthands.keys() - SHORTHANDS.keys():
        raise TypeError(f"Unexpected argument '{name}'. {suggest(name, SHORTHANDS)}")
    return {SHORTHANDS[name]: v for name, v in shorthands.items() if v} | dict(settings or {})


@contextmanager
def workspace(
    out: Path, purpose: str, configs: Sequence[Config], runtime: Runtime, dry_run: bool
) -> Iterator[None]:
    """Owns `out` meanwhile."""
    require_outside(out, {path for config in configs for path in input_paths(config)})
    require_ours(out, purpose)
    if (out / "run.json").exists():
        read_stamped(out / "run.json", "run")
    if not runtime.is_first:
        log.setLevel(logging.ERROR)
    with claimed(out, purpose) if runtime.is_first and not dry_run else nullcontext():
        runtime.barrier()
        yield
        runtime.barrier()


def execute(
    config: Config, out: Path, home: Path, runtime: Runtime, until: str, dry_run: bool
) -> RunResult:
    """Stages are kept under `home`, which a sweep's runs share. They publish no models."""
    detects = needs_detector(config, until)
    inputs = read_inputs(config, reaches(until, "evaluate"), detects)
    check_architecture(config.encoder.architecture)
    if config.pretrain and config.pretrain.frozen and pretrains(config):
        # Tried on a network without memory, so that a wrong name costs no detector's training.
        with torch.device("meta"):
            Encoder(config.encoder.architecture).freeze(config.pretrain.frozen)
    cache = StageCache(home / "stages", runtime, dry_run)
    try:
        outcome = run_stages(config, inputs, until, cache, runtime)
    except NotPrepared:
        later = [s for s in STAGES[1:-1] if reaches(until, s) and (detects or s not in STAGES[1:3])]
        cache.plan += [Step(stage, True, "depends on the prepared photographs") for stage in later]
        return RunResult(out, cache.plan, {})
    if outcome.evaluation and out == home:
        outcome.grader = assemble_grader(outcome.context, outcome.evaluation, outcome.labelled)
    if dry_run:
        return RunResult(out, cache.plan, {})
    metrics: dict[str, Any] = {}
    if runtime.is_first:
        tested = results_on_test(outcome)
        metrics = run_metrics(outcome, tested)
        publish(out, outcome, tested, metrics, models=out == home)
        if until == "report" and tested:
            from lcl_core.report.run import write_run_report

            write_run_report(out / REPORT, outcome, tested, metrics)
    return RunResult(out, cache.plan, runtime.broadcast(metrics))
