"""Turns the results of a sweep's runs into the cells and notes of its tables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import isfinite
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from lcl_core.api.run import RunResult
from lcl_core.data.tables import read_table
from lcl_core.metrics.omissions import omissions
from lcl_core.metrics.resampling import interval
from lcl_core.pipeline.result_tables import PREDICTIONS
from lcl_core.sweeps.grid import Arm
from lcl_core.sweeps.section import FOLD_AXIS, MEAN, Sweep
from lcl_core.sweeps.statistics import Answers, Estimate, Repeats, Score, estimate
from lcl_core.sweeps.tables import Cell

Key = tuple[str, ...]


def score_of(result: RunResult) -> Score:
    answers = _answers(result.results) if "kappa" in result.metrics else None
    return Score(result.metrics, answers, f"runs/{result.folder.name}")


def cells_of(section: Sweep, arms: Sequence[Arm], scores: Sequence[Score | None]) -> list[Cell]:
    """A cell is left out if any of its runs has no score."""
    lacking = {arm.cell for arm, score in zip(arms, scores, strict=True) if score is None}
    counts: dict[Key, list[dict[str, float]]] = defaultdict(list)
    answers: dict[Key, dict[Key, list[Answers]]] = defaultdict(dict)
    for arm, score in zip(arms, scores, strict=True):
        if score is None or arm.cell in lacking:
            continue
        counts[arm.cell].append(_counts(score.metrics))
        if score.answers:
            named = zip(section.repeat, arm.repeat, strict=True)
            repeat = tuple(label for axis, label in named if axis != FOLD_AXIS)
            answers[arm.cell].setdefault(repeat, []).append(score.answers)
    estimates = _estimates(section, answers)
    for key in [key for key in estimates if key not in counts]:
        counts[key] = [each for name in section.sets for each in counts[(*key[:-1], name)]]
    cells = []
    for key, own in counts.items():
        means = {
            name: fmean(c[name] for c in own) for name in own[0] if all(name in c for c in own)
        }
        if not estimates:
            cells.append(Cell(key, len(own), means))
            continue
        others = {arm: estimates.get((arm, *key[1:])) for arm in section.against if arm != key[0]}
        differences = {arm: _kappa(estimates[key] - e) for arm, e in others.items() if e}
        cells.append(Cell(key, len(own), means, _kappa(estimates[key]), differences))
    return cells


def _estimates(section: Sweep, answers: Mapping[Key, Repeats]) -> dict[Key, Estimate]:
    """Each set's people are resampled apart. A mean needs a figure from every set."""
    found: dict[Key, Estimate] = {}
    for name in section.sets or [None]:
        if keys := [key for key in answers if name is None or key[-1] == name]:
            found |= dict(zip(keys, estimate([answers[key] for key in keys]), strict=True))
    for rest in dict.fromkeys(key[:-1] for key in answers) if len(section.sets) > 1 else ():
        if all((*rest, name) in found for name in section.sets):
            found[(*rest, MEAN)] = Estimate.mean([found[(*rest, name)] for name in section.sets])
    return found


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


def run_row(section: Sweep, arm: Arm, score: Score) -> dict[str, Any]:
    axes = dict(zip([*section.grid, *section.repeat], arm.cell + arm.repeat, strict=True))
    metrics = {"kappa": score.metrics.get("kappa")} | _counts(score.metrics)
    return ({"folder": score.folder} if score.folder else {}) | axes | metrics


def notes_on(section: Sweep, arms: Sequence[Arm], scores: Sequence[Score | None]) -> list[str]:
    data = [arm.config.data for arm in arms]
    repeated = [axis for axis in section.repeat if axis != FOLD_AXIS]
    notes = [arms[0].config.note] if arms[0].config.note else []
    if section.until == "evaluate":
        notes.append(f"Intervals resample {' and '.join(['test patients', *repeated])}.")
    if any(each.full_validation and each.limits_labels for each in data):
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
    lacking = {", ".join(a.cell): None for a, s in zip(arms, scores, strict=True) if s is None}
    if lacking:
        notes.append(f"Left out, for too few graded photographs: {'; '.join(lacking)}.")
    return notes


def omitted(section: Sweep, arms: Sequence[Arm], scores: Sequence[Score | None]) -> list[str]:
    """What the test sets leave out."""
    lines = (
        f"{arm.cell[-1]}. {line}." if section.sets else f"{line}."
        for arm, score in zip(arms, scores, strict=True)
        for line in (omissions(score.metrics) if score else ())
    )
    return list(dict.fromkeys(lines))
