"""`lcl score`: compares two label files."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from lcl_core.data.groups import sharing_a_key
from lcl_core.data.identity import identify
from lcl_core.data.labels import Label, label_rows, read_grade, to_label
from lcl_core.data.lookup import NameIndex
from lcl_core.data.names import one_spelling
from lcl_core.data.records import Photo
from lcl_core.data.scale import Scale, load_scale, plain
from lcl_core.data.tables import Row
from lcl_core.errors import LclError, examples
from lcl_core.files import StrPath
from lcl_core.metrics.grading import grading_metrics, refused_metrics

_OWN_COLUMNS = {
    role: [[role]]
    for role in (
        *("score", "referable_probability", "refer", "seen_in_training"),
        *("provisional_grade", "provisional_score", "provisional_probability"),
    )
}
#: These are no mismatch between the files.
_ACCOUNTED_FOR = ("ungradable", "sent_to_review")


@dataclass(frozen=True)
class _Case:
    """A graded row of the truth."""

    truth: Label
    true_row: Row
    #: None if it has no usable prediction.
    grade: int | None = None
    row: Row = field(default_factory=lambda: Row("", {}))
    #: According to the predictions.
    patient: str | None = None
    person: int = 0


def score(
    truth: StrPath,
    predicted: StrPath,
    *,
    columns: Mapping[str, str] | None = None,
    scale: str | None = None,
    partial: bool = False,
    by: str | None = None,
) -> dict[str, Any]:
    """Joins the files by image name. `columns` and `by` name headers of the true file.

    Every graded row needs exactly one prediction and the reverse, unless `partial` is set.
    """
    grades = load_scale(scale)
    named = dict(columns or {}) | ({"by": by} if by else {})
    true_rows = label_rows(Path(truth), named, {"by": []}, grades)
    rows = label_rows(Path(predicted), {}, _OWN_COLUMNS, grades, predicted=True)
    cases, left_out = _join(true_rows, rows, grades)
    unmatched = {
        kind: names for kind, names in left_out.items() if names and kind not in _ACCOUNTED_FOR
    }
    scorable = _answered(cases)
    if not scorable or (unmatched and not partial):
        lines = "".join(
            f"\n  {len(v):,} {k.replace('_', ' ')}: {examples(v)}" for k, v in unmatched.items()
        )
        advice = (
            "\nTo score the rest, add --partial." if scorable else "\nNothing is left to score."
        )
        raise LclError(f"{truth} and {predicted} do not match one to one.{lines}{advice}")
    cases = _with_people(cases)
    result = _metrics(cases, grades) | {"left_out": {k: len(v) for k, v in left_out.items()}}
    unseen = [
        c for c, seen in zip(cases, _flags(cases, "seen_in_training"), strict=True) if not seen
    ]
    if 0 < _answered(unseen) < _answered(cases):
        result["unseen"] = _metrics(unseen, grades)
    if by:
        parts = defaultdict(list)
        for case in cases:
            parts[case.true_row["by"]].append(case)
        result["by"] = {value: _metrics(parts[value], grades) for value in sorted(parts)}
    return result


def _join(
    true_rows: Sequence[Row], rows: Sequence[Row], scale: Scale
) -> tuple[list[_Case], dict[str, list[str]]]:
    truths, predictions = _distinct(true_rows, scale), _distinct(rows, scale)
    index = NameIndex((label.image, place) for place, (label, _) in enumerate(predictions))
    index = index.for_table(label.image for label, _ in truths)
    matches = [index.candidates(label.image) for label, _ in truths]
    claims = np.bincount([p for places in matches for p in places], minlength=len(predictions))
    cases = []
    left_out: dict[str, list[str]] = {
        kind: []
        for kind in (*_ACCOUNTED_FOR, "not_predicted", "predicted_without_grade", "ambiguous")
    }
    for (truth, true_row), places in zip(truths, matches, strict=True):
        if truth.grade is None:
            left_out["ungradable"].append(truth.image)
        elif len(places) != 1 or claims[places[0]] > 1:
            left_out["ambiguous" if places else "not_predicted"].append(truth.image)
            cases.append(_Case(truth, true_row))
        else:
            prediction, row = predictions[places[0]]
            if prediction.grade is None:
                kind = "sent_to_review" if row["provisional_grade"] else "predicted_without_grade"
                left_out[kind].append(truth.image)
            cases.append(_Case(truth, true_row, prediction.grade, row, prediction.patient))
    left_out["not_in_truth"] = [
        p.image for (p, _), n in zip(predictions, claims, strict=True) if not n
    ]
    return cases, left_out


def _distinct(rows: Sequence[Row], scale: Scale) -> list[tuple[Label, Row]]:
    """A row that is simply repeated counts once."""
    labelled = ((to_label(row, scale), row) for row in rows)
    return list({(label.image, label): (label, row) for label, row in labelled}.values())


def _with_people(cases: Sequence[_Case]) -> list[_Case]:
    """Joined by what the truth says of patients, and by what the predictions say."""
    listed = [
        Photo(Path("/", c.truth.image.replace("\\", "/")), c.truth.grade, patient=c.truth.patient)
        for c in cases
    ]
    keys = [
        {*(photo.identity.keys if photo.identity else ()), *_predicted_patient(case)}
        for case, photo in zip(cases, identify(listed, {}), strict=True)
    ]
    people = sharing_a_key(keys).tolist()
    return [replace(case, person=person) for case, person in zip(cases, people, strict=True)]


def _predicted_patient(case: _Case) -> list[str]:
    return [f"predicted:{one_spelling(case.patient)}"] if case.patient else []


def _predicted(cases: Sequence[_Case]) -> list[_Case]:
    return [case for case in cases if case.grade is not None]


def _answered(cases: Sequence[_Case]) -> int:
    return sum(case.grade is not None or bool(case.row["provisional_grade"]) for case in cases)


def _metrics(cases: Sequence[_Case], scale: Scale) -> dict[str, Any]:
    metrics = _of_predicted(cases, scale)
    if any(case.row["provisional_grade"] for case in cases):
        metrics["with_refused"] = _of_predicted([_provisional(c, scale) for c in cases], scale)
    return metrics


def _provisional(case: _Case, scale: Scale) -> _Case:
    """As if a photograph that was sent to review had been graded like the others."""
    row = case.row
    if case.grade is not None or not row["provisional_grade"]:
        return case
    grade = read_grade(row["provisional_grade"], scale, row.where)
    cells = row.cells | {
        "score": row["provisional_score"],
        "referable_probability": row["provisional_probability"],
    }
    return replace(case, grade=grade, row=replace(row, cells=cells))


def _of_predicted(cases: Sequence[_Case], scale: Scale) -> dict[str, Any]:
    refused = refused_metrics((c.truth.grade or 0 for c in cases if c.grade is None), scale)
    if not (pairs := _predicted(cases)):
        undefined = dict.fromkeys(["kappa", "kappa_interval", "accuracy"])
        return {"n": 0, **undefined, "seen_in_training": 0, "refused": refused}
    truth = np.array([pair.truth.grade for pair in pairs])
    predicted = np.array([pair.grade for pair in pairs])
    people = np.array([pair.person for pair in pairs])
    scores = _numbers(pairs, "score")
    metrics = grading_metrics(
        truth,
        predicted,
        predicted if scores is None else scores,
        people,
        scale,
        _flags(pairs, "refer"),
        _numbers(pairs, "referable_probability"),
    )
    seen = int(_flags(pairs, "seen_in_training").sum())
    return metrics | {"seen_in_training": seen, "refused": refused}


def _flags(pairs: Sequence[_Case], role: str) -> Any:
    return np.array([plain(pair.row[role]) in ("true", "1", "yes") for pair in pairs])


def _numbers(pairs: Sequence[_Case], role: str) -> Any:
    if not any(pair.row[role] for pair in pairs):
        return None
    numbers = np.full(len(pairs), np.nan)
    for place, pair in enumerate(pairs):
        with suppress(ValueError):
            numbers[place] = float(pair.row[role].replace(",", "."))
        if not np.isfinite(numbers[place]):
            raise LclError(f"{pair.row.where}: the {role} '{pair.row[role]}' is not a number.")
    return numbers
