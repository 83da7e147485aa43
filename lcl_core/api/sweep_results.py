"""Turns the results of a sweep's runs into the cells and notes of its tables."""

from collections import defaultdict
from collections.abc import Sequence
from math import isfinite
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from lcl_core.api.run import RunResult
from lcl_core.data.tables import read_table
from lcl_core.metrics.resampling import interval
from lcl_core.pipeline.result_tables import PREDICTIONS
from lcl_core.sweeps.grid import FOLD_AXIS, Arm, Sweep
from lcl_core.sweeps.statistics import Answers, Estimate, estimate
from lcl_core.sweeps.tables import Cell


def cells_of(section: Sweep, arms: Sequence[Arm], results: Sequence[RunResult]) -> list[Cell]:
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
        differences = {arm: _kappa(estimates[key] - other) for arm, other in others.items()}
        cells.append(Cell(key, len(own), means, _kappa(estimates[key]), differences))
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


def _kappa(each: Estimate) -> dict[str, Any]:
    kappa = each.value if isfinite(each.value) else None
    return {"kappa": kappa, "kappa_interval": interval(each.resamples)}


def _counts(metrics: dict[str, Any]) -> dict[str, float]:
    counts = {"labels": metrics.get("labels"), "ap50": metrics.get("detector", {}).get("ap50")}
    counts["refused"] = metrics.get("refused", {}).get("n")
    if mining := metrics.get("mining"):
        counts |= {name: mining[name] for name in ("images", "lesions")}
    return {name: value for name, value in counts.items() if value is not None}


def run_row(section: Sweep, arm: Arm, result: RunResult) -> dict[str, Any]:
    axes = dict(zip([*section.grid, *section.repeat], arm.cell + arm.repeat, strict=True))
    metrics = {"kappa": result.metrics.get("kappa")} | _counts(result.metrics)
    return {"folder": f"runs/{result.folder.name}"} | axes | metrics


def notes_on(section: Sweep, arms: Sequence[Arm]) -> list[str]:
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
            "The metrics are cross-validated outside the given test set. The detector and "
            + (
                "pretraining saw the held-out folds, without their grades."
                if saw
                else "pretraining did not see the held-out folds."
            )
        )
    return notes
