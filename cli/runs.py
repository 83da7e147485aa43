"""Commands that train."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import lcl_core

from . import options
from .options import PATH, example, together
from .printing import grading_lines, print_json, print_lines

if TYPE_CHECKING:
    from lcl_core.api.run import RunResult

_run_options = together(
    click.argument("config"),
    options.out("The run's folder. Running again resumes it."),
    click.option("--data", type=PATH, help="The photographs, in any known layout."),
    options.labels,
    options.label_format,
    click.option("--lesions", type=PATH, help="Lesion marks to train the detector on."),
    click.option("--detector", type=PATH, help="An earlier detector, in place of training one."),
    click.option("--encoder", type=PATH, help="An earlier encoder, in place of pretraining."),
    click.option(
        "--grader", type=PATH, help="A grader on lesions to adapt, in place of a new one."
    ),
    options.settings,
    click.option(
        "--until",
        type=click.Choice(["prepare", "detector", "mine", "pretrain", "evaluate", "report"]),
        default="report",
        help="The last stage to run.",
    ),
    click.option("--dry-run", is_flag=True, help="Say what would run, and why."),
)


def _speaks() -> bool:
    """Of the processes that torchrun or srun starts, one prints the result."""
    return os.environ.get("RANK", os.environ.get("SLURM_PROCID", "0")) == "0"


@click.command(epilog=example("lcl run quick --data IDRID --lesions IDRID --out runs/first"))
@_run_options
def run(settings: tuple[str, ...], **arguments: Any) -> None:
    """Run the pipeline from a preset's name or a YAML file."""
    from lcl_core.config.loading import parse_settings

    result = lcl_core.run(settings=parse_settings(settings), **arguments)
    if _speaks():
        _print_run(result)


@click.command(
    epilog=example("lcl sweep table3-cpu --data APTOS --lesions IDRID --out runs/table3")
)
@_run_options
def sweep(settings: tuple[str, ...], **arguments: Any) -> None:
    """Run a grid of configs that share their stages, and tabulate it."""
    from lcl_core.config.loading import parse_settings

    result = lcl_core.sweep(settings=parse_settings(settings), **arguments)
    if _speaks():
        print_lines(result.text.splitlines())


@click.command(epilog=example("lcl demo --out runs/demo"))
@click.option("--out", type=PATH, default="runs/demo", show_default=True, help="A new folder.")
def demo(out: Path) -> None:
    """Run every stage on synthetic photographs, with no download."""
    result = lcl_core.demo(out)
    print_lines(["These photographs are synthetic. The metrics say nothing about real eyes."])
    _print_run(result)


@click.command(epilog=example("lcl schema > lcl.schema.json"))
def schema() -> None:
    """Print the JSON Schema of configs, for editors."""
    from lcl_core.api.schema import json_schema

    print_json(json_schema())


def _print_run(result: "RunResult") -> None:
    from lcl_core.metrics.omissions import other_omissions
    from lcl_core.metrics.wording import number, with_interval

    metrics = result.metrics
    if not metrics:
        print_lines(str(step) for step in result.plan)
        return
    detector = metrics.get("detector", {})
    if "ap50" in detector:
        print_lines([detector.get("note") or f"Detector AP50 {number(detector['ap50'])}"])
    if eyes := detector.get("healthy_eyes"):
        print_lines([f"Found nothing in {eyes['clear']:,} of {eyes['n']:,} healthy test eyes"])
    if mining := metrics.get("mining"):
        print_lines([f"Mined {mining['lesions']:,} lesions from {mining['images']:,} photographs"])
    if "kappa" in metrics:
        print_lines(grading_lines(metrics))
    print_lines(other_omissions(metrics))
    if "adapted" in metrics:
        print_lines([f"Adapted with {metrics['labels']:,} grades: {result.folder / 'grader'}"])
    if "adapted" in metrics and "baseline" in metrics:
        print_lines(["Before adapting", *(f"  {x}" for x in grading_lines(metrics["baseline"]))])
        if gain := metrics.get("gain"):
            print_lines([f"Gain in kappa, on the same patients: {with_interval(gain, True)}"])
    elif "baseline" in metrics:
        print_lines([f"Starting encoder: kappa {with_interval(metrics['baseline'])}"])
    report = result.results / "report.html"
    print_lines([f"Report: {report}" if report.exists() else f"Results: {result.results}"])


COMMANDS = (run, sweep, demo, schema)
