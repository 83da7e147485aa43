"""`lcl score`: compares two label files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lcl_core.data.groups import sharing_a_key
from lcl_core.data.joining import Pair, join, read_predictions, read_truth
from lcl_core.data.names import one_spelling
from lcl_core.data.oedema_labels import oedema_risks
from lcl_core.data.scale import load_scale
from lcl_core.data.selection import ALL_CHOSEN, CHOSEN
from lcl_core.errors import LclError, examples
from lcl_core.files import StrPath
from lcl_core.metrics.cases import Case, figures, figures_by_part, read_by

#: These are no mismatch between the files.
_ACCOUNTED_FOR = ("ungradable", "sent_to_review", CHOSEN)
_MISMATCHES = ("not_predicted", "predicted_without_grade", "ambiguous", "not_in_truth")


def score(
    truth: StrPath,
    predicted: StrPath,
    *,
    columns: Mapping[str, str] | None = None,
    scale: str | None = None,
    partial: bool = False,
    by: str | Sequence[str] | None = None,
) -> dict[str, Any]:
    """Joins the files by image name. `columns` names headers of the true file.

    `by` is `eye` or `patient`, a header of the true file, or one of each. Every graded row needs
    exactly one prediction and the reverse, unless `partial` is set.
    """
    grades, (unit, column) = load_scale(scale), read_by(by)
    named = dict(columns or {}) | ({"by": column} if column else {})
    rows = read_predictions(Path(predicted), grades)
    pairs, unclaimed = join(read_truth(Path(truth), named, grades, unit, rows), rows, unit)
    cases, left_out = _cases(pairs, "by" if column else "eye")
    left_out["not_in_truth"] = [row.image for row in unclaimed]
    if left_out[CHOSEN] and not cases:
        raise LclError(f"{truth}: {ALL_CHOSEN}")
    unmatched = {kind: left_out[kind] for kind in _MISMATCHES if left_out[kind]}
    if not _answered(cases) or (unmatched and not partial):
        lines = "".join(
            f"\n  {len(v):,} {k.replace('_', ' ')}: {examples(v)}" for k, v in unmatched.items()
        )
        advice = (
            "To score the rest, add --partial." if _answered(cases) else "Nothing is left to score."
        )
        raise LclError(f"{truth} and {predicted} do not match one to one.{lines}\n{advice}")
    result = figures(cases, grades, unit) | {"left_out": {k: len(v) for k, v in left_out.items()}}
    seen = {case.person for case in cases if case.row.seen_in_training}
    unseen = [case for case in cases if case.person not in seen]
    if 0 < _answered(unseen) < _answered(cases):
        result["unseen"] = figures(unseen, grades, unit)
    if column or (unit == "eye" and any(case.part for case in cases)):
        result["by"] = figures_by_part(cases, grades, unit)
    return result


def _cases(pairs: Sequence[Pair], role: str) -> tuple[list[Case], dict[str, list[str]]]:
    """People are joined by what the truth says of patients, and by what the predictions say."""
    keys = [
        {*(pair.photo.identity.keys if pair.photo.identity else ()), *_predicted_patient(pair)}
        for pair in pairs
    ]
    people = list(zip(pairs, sharing_a_key(keys).tolist(), strict=True))
    chosen = {person for pair, person in people if pair.truth.chosen and pair.fault != "ungradable"}
    cases, left_out = [], {kind: list[str]() for kind in (*_ACCOUNTED_FOR, *_MISMATCHES)}
    is_scored = any(pair.prediction.oedema_score is not None for pair in pairs)
    risks = oedema_risks([pair.cells for pair in pairs]) if is_scored else [None] * len(pairs)
    for (pair, person), risk in zip(people, risks, strict=True):
        photo, row, is_chosen = pair.photo, pair.prediction, person in chosen
        if fault := CHOSEN if is_chosen and photo.grade is not None else pair.fault:
            left_out[fault].append(pair.truth.image)
        if photo.grade is not None and not is_chosen:
            patient = pair.truth.patient or row.patient or photo.patient
            row = replace(row, patient=patient, eye=photo.eye or row.eye)
            columns = pair.cells[role], pair.cells["camera"]
            cases.append(Case(photo.grade, row, person, *columns, risk))
    return cases, left_out


def _predicted_patient(pair: Pair) -> list[str]:
    patient = pair.prediction.patient
    return [f"predicted:{one_spelling(patient)}"] if patient else []


def _answered(cases: Sequence[Case]) -> int:
    return sum(c.row.grade is not None or c.row.provisional_grade is not None for c in cases)
