"""`lcl score`: compares two label files."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lcl_core.data.groups import sharing_a_key
from lcl_core.data.identity import identify
from lcl_core.data.labels import Label, label_rows, to_label
from lcl_core.data.listing import NameIndex
from lcl_core.data.records import Photo
from lcl_core.data.scale import Scale, load_scale, plain
from lcl_core.data.tables import Row
from lcl_core.errors import LclError, examples
from lcl_core.files import StrPath
from lcl_core.metrics.grading import calibration, decision_rates, grading_metrics

_OWN_COLUMNS = {
    role: [[role]] for role in ("score", "referable_probability", "refer", "seen_in_training")
}


@dataclass(frozen=True)
class _Pair:
    truth: Label
    grade: int
    true_row: Row
    row: Row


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
    true_rows = label_rows(Path(truth), named, {"by": []})
    rows = label_rows(Path(predicted), {}, _OWN_COLUMNS)
    pairs, left_out = _join(true_rows, rows, grades)
    unmatched = {kind: names for kind, names in left_out.items() if names and kind != "ungradable"}
    if not pairs or (unmatched and not partial):
        lines = "".join(
            f"\n  {len(v):,} {k.replace('_', ' ')}: {examples(v)}" for k, v in unmatched.items()
        )
        advice = "\nTo score the rest, add --partial." if pairs else "\nNothing is left to score."
        raise LclError(f"{truth} and {predicted} do not match one to one.{lines}{advice}")
    result = _figures(pairs, grades) | {"left_out": {k: len(v) for k, v in left_out.items()}}
    unseen = [
        p for p, seen in zip(pairs, _flags(pairs, "seen_in_training"), strict=True) if not seen
    ]
    if 0 < len(unseen) < len(pairs):
        result["unseen"] = _figures(unseen, grades)
    if by:
        parts = defaultdict(list)
        for pair in pairs:
            parts[pair.true_row["by"]].append(pair)
        result["by"] = {value: _figures(parts[value], grades) for value in sorted(parts)}
    return result


def _join(
    true_rows: Sequence[Row], rows: Sequence[Row], scale: Scale
) -> tuple[list[_Pair], dict[str, list[str]]]:
    truths, predictions = _distinct(true_rows, scale), _distinct(rows, scale)
    index = NameIndex((label.image, place) for place, (label, _) in enumerate(predictions))
    matches = [index.candidates(label.image) for label, _ in truths]
    claims = np.bincount([p for places in matches for p in places], minlength=len(predictions))
    pairs = []
    left_out: dict[str, list[str]] = {
        kind: [] for kind in ("ungradable", "not_predicted", "predicted_without_grade", "ambiguous")
    }
    for (truth, true_row), places in zip(truths, matches, strict=True):
        if truth.grade is None:
            left_out["ungradable"].append(truth.image)
        elif not places:
            left_out["not_predicted"].append(truth.image)
        elif len(places) > 1 or claims[places[0]] > 1:
            left_out["ambiguous"].append(truth.image)
        elif (grade := predictions[places[0]][0].grade) is None:
            left_out["predicted_without_grade"].append(truth.image)
        else:
            pairs.append(_Pair(truth, grade, true_row, predictions[places[0]][1]))
    left_out["not_in_truth"] = [
        p.image for (p, _), n in zip(predictions, claims, strict=True) if not n
    ]
    return pairs, left_out


def _distinct(rows: Sequence[Row], scale: Scale) -> list[tuple[Label, Row]]:
    """A row that is simply repeated counts once."""
    labelled = ((to_label(row, scale), row) for row in rows)
    return list({(label.image, label): (label, row) for label, row in labelled}.values())


def _figures(pairs: Sequence[_Pair], scale: Scale) -> dict[str, Any]:
    truth = np.array([pair.truth.grade for pair in pairs])
    predicted = np.array([pair.grade for pair in pairs])
    listed = [Photo(Path(pair.truth.image), patient=pair.truth.patient) for pair in pairs]
    people = sharing_a_key([p.identity.keys if p.identity else () for p in identify(listed, {})])
    scores = _numbers(pairs, "score")
    figures = grading_metrics(
        truth, predicted, predicted if scores is None else scores, people, scale
    )
    probabilities = _numbers(pairs, "referable_probability")
    if probabilities is not None and scale.referable_from is not None:
        positive = truth >= scale.referable_from
        figures["screening"] = decision_rates(positive, _flags(pairs, "refer"))
        figures["screening"] |= calibration(positive, probabilities)
    return figures | {"seen_in_training": int(_flags(pairs, "seen_in_training").sum())}


def _flags(pairs: Sequence[_Pair], role: str) -> Any:
    return np.array([plain(pair.row[role]) in ("true", "1", "yes") for pair in pairs])


def _numbers(pairs: Sequence[_Pair], role: str) -> Any:
    if not any(pair.row[role] for pair in pairs):
        return None
    numbers = np.full(len(pairs), np.nan)
    for place, pair in enumerate(pairs):
        with suppress(ValueError):
            numbers[place] = float(pair.row[role].replace(",", "."))
        if not np.isfinite(numbers[place]):
            raise LclError(f"{pair.row.where}: the {role} '{pair.row[role]}' is not a number.")
    return numbers
