"""`lcl sweep`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from lcl_core.api.run import RunResult, check_configs, execute, workspace
from lcl_core.api.shorthands import overrides
from lcl_core.data.tables import read_table
from lcl_core.files import StrPath, write_csv, write_text
from lcl_core.metrics.grading import interval
from lcl_core.metrics.omissions import omissions
from lcl_core.pipeline.result_tables import PREDICTIONS
from lcl_core.pipeline.stages import STAGES, check_stage
from lcl_core.support.outputs import replacing_files
from lcl_core.support.progress import log, warning_once
from lcl_core.sweeps.grid import FOLD_AXIS, Arm, Sweep, load_sweep
from lcl_core.sweeps.labels import without_path_labels
from lcl_core.sweeps.statistics import Answers, Estimate, estimate
from lcl_core.sweeps.tables import Cell, flat_rows, tables
from lcl_core.training.runtime import Runtime


@dataclass(frozen=True)
class SweepResult:
    folder: Path
    cells: list[Cell]
    #: The tables as Markdown or, for a dry run, the stages that would run.
    text: str


def sweep(
    config: StrPath,
    out: StrPath,
    *,
    settings: Mapping[str, Any] | None = None,
    until: str = "report",
    dry_run: bool = False,
    **shorthands: Any,
) -> SweepResult:
    """Runs the grid of a config's `sweep` section into `out`. The arguments are those of `run`."""
    section, arms = load_sweep(str(config), overrides(settings, shorthands))
    until = min(check_stage(until), check_stage(section.until), key=STAGES.index)
    check_configs([arm.config for arm in arms], until)
    out, runtime, results = Path(out), Runtime(arms[0].config.hardware, distributed=True), []
    with workspace(out, "sweep", [arm.config for arm in arms], runtime, dry_run), warning_once():
        for number, arm in enumerate(arms, start=1):
            log.info("Run %d of %d: %s", number, len(arms), ", ".join(arm.cell + arm.repeat))
            folder = out / "runs" / f"{number:04}"
            own = Runtime(arm.config.hardware, distributed=True)
            results.append(execute(arm.config, folder, out, own, until, dry_run))
        if dry_run:
            steps = {(step.stage, step.key): step for result in results for step in result.plan}
            return SweepResult(out, [], "\n".join([f"{len(arms)} runs", *map(str, steps.values())]))
        runs = [_run_row(section, *each) for each in zip(arms, results, strict=True)]
        section, arms = without_path_labels(section, arms)
        cells = _cells(section, arms, results)
        left_out = {f"{line}.": None for result in results for line in omissions(result.metrics)}
        made, notes = tables(section, cells), [*_notes(section, arms), *left_out]
        text = "\n".join([*(table.markdown() for table in made), *notes]) + "\n"
        # Like its runs, a sweep that stops sooner than an earlier one leaves that one's results.
        home = out / results[0].results.relative_to(results[0].folder)
        if runtime.is_first:
            from lcl_core.report.sweep import write_sweep_report

            with replacing_files(home) as new:
                write_text(new / "table.md", text)
                comments = "".join(f"% {line}\n" for line in left_out)
                write_text(new / "table.tex", "\n".join(t.latex() for t in made) + comments)
                _write_rows(new / "table.csv", flat_rows(section, cells))
                _write_rows(new / "runs.csv", runs)
                write_sweep_report(new, section, cells, made, notes, arms[0].config)
    return SweepResult(out, cells, text)


def _cells(section: Sweep, arms: Sequence[Arm], results: Sequence[RunResult]) -> list[Cell]:
    runs: dict[tuple[str, ...], list[RunResult]] = defaultdict(list)
    answers: dict[tuple[str, ...], dict[tuple[str, ...], list[Answers]]] = defaultdict(dict)
    for arm, result in zip(arms, results, strict=True):
        runs[arm.cell].append(result)
        if "kappa" in result.metrics:
            named = zip(section.repeat, arm.repeat, strict=True)
            repeat = tuple(label for axis, label in named if axis != FOLD_AXIS)
            answers[arm.cell].setdefault(repeat, []).append(_answers(result.results))
    estimates = dict(zip(answers, estimate([*answers.values()]), strict=True)) if answers else {}
    cells = []
    for key, own in runs.items():
        counts = [_counts(result.metrics) for result in own]
        means = {
            name: fmean(c[name] for c in counts)
            for name in counts[0]
            if all(name in c for c in counts)
        }
        if not estimates:
            cells.append(Cell(key, len(own), means))
            continue
        others = {arm: estimates[(arm, *key[1:])] for arm in section.against if arm != key[0]}
        differences = {arm: _figures(estimates[key] - other) for arm, other in others.items()}
        cells.append(Cell(key, len(own), means, _figures(estimates[key]), differences))
    return cells


def _answers(folder: Path) -> Answers:
    roles = ("image", "grade", "true_grade", "group")
    rows = read_table(folder / PREDICTIONS, {role: [[role]] for role in roles}, roles)
    first_image: dict[str, str] = {}
    return Answers(
        [first_image.setdefault(row["group"], row["image"]) for row in rows],
        np.array([int(row["true_grade"]) for row in rows]),
        np.array([int(row["grade"]) for row in rows]),
    )


def _figures(each: Estimate) -> dict[str, Any]:
    kappa = each.value if isfinite(each.value) else None
    return {"kappa": kappa, "kappa_interval": interval(each.resamples)}


def _counts(metrics: dict[str, Any]) -> dict[str, float]:
    counts = {"labels": metrics.get("labels"), "ap50": metrics.get("detector", {}).get("ap50")}
    counts["refused"] = metrics.get("refused", {}).get("n")
    if mining := metrics.get("mining"):
        counts |= {name: mining[name] for name in ("images", "lesions")}
    return {name: value for name, value in counts.items() if value is not None}


def _run_row(section: Sweep, arm: Arm, result: RunResult) -> dict[str, Any]:
    axes = dict(zip([*section.grid, *section.repeat], arm.cell + arm.repeat, strict=True))
    figures = {"kappa": result.metrics.get("kappa")} | _counts(result.metrics)
    return {"folder": f"runs/{result.folder.name}"} | axes | figures


def _write_rows(path: Path, rows: list[dict[str, Any]]) -> None:
    header = list(dict.fromkeys(name for row in rows for name in row))
    write_csv(path, header, ([row.get(name) for name in header] for row in rows))


def _notes(section: Sweep, arms: Sequence[Arm]) -> list[str]:
    data = [arm.config.data for arm in arms]
    repeated = [axis for axis in section.repeat if axis != FOLD_AXIS]
    notes = [arms[0].config.note] if arms[0].config.note else []
    if section.until == "evaluate":
        notes.append(f"Intervals resample {' and '.join(['test patients', *repeated])}.")
    if any(each.full_validation and each.label_fraction < 1 for each in data):
        notes.append(
            "Every validation grade was read at each label fraction. Label counts include them."
        )
    if any(each.folds for each in data):
        saw = any(each.pretrain_on_folds for each in data)
        notes.append(
            "The figures are cross-validated outside the given test set. The detector and "
            + (
                "pretraining saw the held-out folds, without their grades."
                if saw
                else "pretraining did not see the held-out folds."
            )
        )
    return notes
