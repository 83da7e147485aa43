"""`lcl evaluate`: measures a grader on a labelled set."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from lcl_core.api.evaluation_files import PURPOSE, predictions_file, write_evaluation
from lcl_core.config.named_models import locate
from lcl_core.data.audit import summarise
from lcl_core.data.columns import column_values
from lcl_core.data.grades import Grade
from lcl_core.data.headers import CAMERA
from lcl_core.data.labels import read_split
from lcl_core.data.listing import find_files
from lcl_core.data.records import Dataset, Photo
from lcl_core.data.scale import Scale, plain
from lcl_core.data.selection import ALL_CHOSEN, CHOSEN, are_chosen, patients_of
from lcl_core.data.splits import Mask
from lcl_core.data.tables import TABLE_SUFFIXES, Row
from lcl_core.errors import LclError, examples
from lcl_core.files import StrPath
from lcl_core.inference.engine import Engine
from lcl_core.inference.graded_set import grade_set, name_within
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.interfaces.datasets import Source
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
        source = make_source(data, labels, columns, scale or grader.decision.scale.dump())
        grader = replace(grader, decision=on_scale(grader.decision, source.scale, model))
        name, dataset, _ = open_dataset(source, reader)
        for line in summarise(dataset.problems):
            log.warning("%s", line)
        wanted, chosen = _wanted(dataset, split, data), are_chosen(dataset.photos, dataset.problems)
        if chosen[wanted].all():
            raise LclError(f"{labels or data}: {ALL_CHOSEN}")
        # Another photograph of a patient may have trained the grader, or be blended with this one.
        patients = patients_of(dataset.photos)
        needed = np.isin(patients, patients[wanted])
        photos, wanted = [*compress(dataset.photos, needed)], wanted[needed]
        if column is None and len({photo.split for photo in compress(photos, wanted)}) > 1:
            column = "split"
        parts, cameras = _parts(column, source, dataset.photos), _cameras(source, dataset.photos)
        blank = (Grade(p.path.name, patient=p.patient, eye=p.eye) for p in compress(photos, wanted))
        require_unit((Case(0, row, 0) for row in blank), unit)

        found = grade_set(grader, engine, any_camera, photos, source.path, cohort or name)
        reasons = np.select([found.trained, found.anyone(chosen[needed])], [_SEEN, CHOSEN], "")
        cases = {
            photo: Case(
                photo.grade, row, person, parts.get(photo.path, BLANK), cameras.get(photo.path, "")
            )
            for photo, row, person in compress(
                zip(photos, found.rows, found.people.tolist(), strict=True), wanted
            )
            if photo.grade is not None
        }
        left_out = dict(zip(cases, reasons[wanted].tolist(), strict=True))
        metrics = _metrics(cases, left_out, grader.decision.scale, unit, column, data)
        absent = (grade for problem in dataset.problems for grade in problem.grades)
        metrics["listed_without_file"] = refused_metrics(absent, grader.decision.scale)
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


def _tables(source: Source) -> list[Path]:
    return [source.labels] if source.labels else find_files(source.path, TABLE_SUFFIXES)


def _parts(column: str | None, source: Source, photos: Sequence[Photo]) -> dict[Path, str]:
    if column is None or plain(column) == "split":
        return {photo.path: photo.split for photo in photos if photo.split}
    paths = [photo.path for photo in photos]
    if values := column_values(_tables(source), [[column]], source.columns, paths, source.path):
        return values
    if plain(column) == "folder":
        return {path: name_within(path.parent, source.path) for path in paths}
    raise LclError(
        f"--by {column}: no table gives these photographs a value under that header. Read: "
        f"{examples(_tables(source)) or 'none'}. Give the table (--labels), or split or folder."
    )


def _cameras(source: Source, photos: Sequence[Photo]) -> dict[Path, str]:
    paths, cameras = [photo.path for photo in photos], dict[Path, str]()
    for table in _tables(source):
        # Nobody asked for this column, so a stray table that cannot be read stops nothing.
        with suppress(LclError):
            cameras |= column_values([table], CAMERA, source.columns, paths, source.path)
    return cameras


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
