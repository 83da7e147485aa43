"""`lcl evaluate`: measures a grader on a labelled set."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from lcl_core.api.evaluation_files import PURPOSE, predictions_file, write_evaluation
from lcl_core.config.named_models import locate
from lcl_core.data.audit import summarise
from lcl_core.data.columns import FURTHER_COLUMNS, SetTables
from lcl_core.data.grades import Grade
from lcl_core.data.labels import read_split
from lcl_core.data.records import Dataset, Photo
from lcl_core.data.scale import Scale, plain
from lcl_core.data.selection import ALL_CHOSEN, CHOSEN, are_chosen, patients_of
from lcl_core.data.splits import Mask
from lcl_core.data.tables import Row
from lcl_core.errors import LclError
from lcl_core.files import StrPath
from lcl_core.inference.engine import Engine
from lcl_core.inference.graded_set import grade_set, name_within
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.metrics.cases import (
    BLANK,
    UNITS,
    Case,
    figures,
    figures_by_part,
    read_by,
    require_unit,
    without_unit,
)
from lcl_core.metrics.grading import refused_metrics
from lcl_core.models.rescaling import on_scale
from lcl_core.sources.prepared import open_dataset
from lcl_core.sources.recognition import make_source
from lcl_core.support.outputs import claimed, require_outside
from lcl_core.support.progress import log

_SEEN = "seen_by_model"


def evaluate(
    model: StrPath,
    data: StrPath,
    out: StrPath | None = None,
    *,
    labels: StrPath | None = None,
    columns: Mapping[str, str] | None = None,
    scale: str | None = None,
    reader: str | None = None,
    cohort: str | None = None,
    split: str | None = None,
    by: str | Sequence[str] | None = None,
    any_camera: bool = False,
    device: str = "auto",
    precision: str = "auto",
) -> dict[str, Any]:
    """The metrics on `data`, without the pictures and patients that trained the model.

    `by` is `eye` or `patient`; `split`, `folder` or a header of the set's table; or one of each.
    The folder `out` gets the metrics, the predictions and a report.
    """
    unit, column = read_by(by)
    if out:
        require_outside(Path(out), [Path(data)])
    with claimed(Path(out), PURPOSE) if out else nullcontext():
        if out:
            predictions_file(Path(out)).require_unchanged()
        engine = Engine(device, precision)
        grader = GraderModel.open(locate(model), engine.runs_graphs)
        own = {role: h for role, h in (columns or {}).items() if role not in FURTHER_COLUMNS}
        source = make_source(data, labels, own, scale or grader.decision.scale.dump())
        grader = replace(grader, decision=on_scale(grader.decision, source.scale, model))
        name, dataset, _ = open_dataset(source, reader)
        for line in summarise(dataset.problems):
            log.warning("%s", line)
        wanted, chosen = _wanted(dataset, split, data), are_chosen(dataset.photos, dataset.problems)
        own_split = grader.tuned_on.get(name, "")
        tuned = wanted & np.array([photo.split == own_split for photo in dataset.photos])
        if (wanted & ~tuned).any():
            wanted = wanted & ~tuned
        omitted = {"tuned_on": tuned & ~wanted, "tuned_on_and_counted": tuned & wanted}
        if chosen[wanted].all():
            raise LclError(f"{labels or data}: {ALL_CHOSEN}")
        # Another photograph of a patient may have trained the grader, or be blended with this one.
        patients = patients_of(dataset.photos)
        needed = np.isin(patients, patients[wanted])
        photos, wanted = [*compress(dataset.photos, needed)], wanted[needed]
        if column is None and len({photo.split for photo in compress(photos, wanted)}) > 1:
            column = "split"
        tables = SetTables(source.path, source.labels, columns or {}, dataset.photos)
        parts, cameras, risks = _parts(column, tables), tables.further("camera"), tables.oedema()
        blank = (Grade(p.path.name, patient=p.patient, eye=p.eye) for p in compress(photos, wanted))
        require_unit((Case(0, row, 0) for row in blank), unit)

        found = grade_set(grader, engine, any_camera, photos, source.path, cohort or name)
        reasons = np.select([found.trained, found.anyone(chosen[needed])], [_SEEN, CHOSEN], "")
        cases = {}
        for place in np.flatnonzero(wanted).tolist():
            photo, row, person = photos[place], found.rows[place], int(found.people[place])
            about = parts.get(photo.path, BLANK), cameras.get(photo.path, ""), risks[photo.path]
            cases[photo] = Case(photo.grade or 0, row, person, *about)
        left_out = dict(zip(cases, reasons[wanted].tolist(), strict=True))
        metrics = _metrics(cases, left_out, grader.decision.scale, unit, column, data)
        absent = (grade for problem in dataset.problems for grade in problem.grades)
        metrics["listed_without_file"] = refused_metrics(absent, grader.decision.scale)
        for reason, mask in omitted.items():
            grades = (photo.grade or 0 for photo in compress(dataset.photos, mask))
            metrics[reason] = refused_metrics(grades, grader.decision.scale)
        if out:
            write_evaluation(Path(out), grader, metrics, cases, left_out)
    return metrics


def _wanted(dataset: Dataset, split: str | None, data: StrPath) -> Mask:
    graded = np.array([photo.grade is not None for photo in dataset.photos])
    if not graded.any():
        raise LclError(f"{data}: found no grades. Give a label file (--labels FILE).")
    if split is None:
        return graded
    code = read_split(Row("--split", {"split": split}))
    wanted = graded & np.array([photo.split == code for photo in dataset.photos])
    if not wanted.any():
        given = sorted({photo.split or "none" for photo in compress(dataset.photos, graded)})
        raise LclError(
            f"{data}: no graded photograph is in the split '{split}'. Theirs: {', '.join(given)}."
        )
    return wanted


def _parts(column: str | None, tables: SetTables) -> dict[Path, str]:
    if column is None or plain(column) == "split":
        return {photo.path: photo.split for photo in tables.photos if photo.split}
    if plain(column) == "folder" and not tables.column(column):
        return {photo.path: name_within(photo.path.parent, tables.root) for photo in tables.photos}
    return tables.require(column)


def _metrics(
    cases: Mapping[Photo, Case],
    left_out: Mapping[Photo, str],
    scale: Scale,
    unit: str | None,
    column: str | None,
    data: StrPath,
) -> dict[str, Any]:
    kept = [case for photo, case in cases.items() if not left_out[photo]]
    counts = {
        reason: refused_metrics((c.truth for p, c in cases.items() if left_out[p] == reason), scale)
        for reason in (_SEEN, CHOSEN)
    }
    if not kept:
        raise LclError(
            f"{data}: nothing is left to measure on. Of the {len(cases):,} graded photographs, "
            f"{counts[_SEEN]['n']:,} or their patients trained the model, and lcl select chose the "
            "others. If the model knows other patients by the same ids, name this set (--cohort)."
        )
    metrics = figures(kept, scale, unit) | counts
    for each in UNITS:
        if each != unit and not without_unit(kept, each):
            metrics[f"per_{each}"] = figures(kept, scale, each)
    if column:
        metrics |= {"column": column, "by": figures_by_part(kept, scale, unit)}
    return metrics
