"""The figures of a grader's rows against true grades: by photograph, by eye or by patient."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lcl_core.data.grades import MISSING, RETINOPATHY, Grade
from lcl_core.data.names import one_spelling
from lcl_core.data.oedema_labels import AT_MACULA
from lcl_core.data.scale import Scale, plain
from lcl_core.data.worst import worst_of
from lcl_core.errors import LclError, examples
from lcl_core.metrics.grading import grading_metrics, refused_metrics
from lcl_core.metrics.oedema import oedema_metrics

UNITS = ("eye", "patient")
#: In place of a column's empty cell.
BLANK = "(blank)"


@dataclass(frozen=True)
class Case:
    truth: int
    #: With the patient and the eye that count. Its status is `missing` if there is no prediction.
    row: Grade
    #: Intervals draw these, so it joins whoever may be one person.
    person: int
    #: Its value in the column that the figures are split by.
    part: str = ""
    camera: str = ""
    #: The true risk of macular oedema.
    oedema: int | None = None


def read_by(by: str | Sequence[str] | None) -> tuple[str | None, str | None]:
    """The unit and the column among the values of `--by`."""
    given = [by] if isinstance(by, str) else list(dict.fromkeys(by or ()))
    units = [plain(each) for each in given if plain(each) in UNITS]
    columns = [each for each in given if plain(each) not in UNITS]
    if len(units) > 1 or len(columns) > 1:
        raise LclError(f"--by takes eye or patient, and one column, not {' and '.join(given)}.")
    return next(iter(units), None), next(iter(columns), None)


def figures(cases: Sequence[Case], scale: Scale, unit: str | None = None) -> dict[str, Any]:
    units = _as_units(cases, unit) if unit else cases
    metrics = _of_graded(units, scale, unit)
    if any(case.row.provisional_grade is not None for case in units):
        metrics["with_refused"] = _of_graded([*map(_provisional, units)], scale, unit)
    if known := [c for c in units if c.oedema is not None and c.row.oedema_score is not None]:
        metrics["oedema"] = oedema_metrics(
            np.array([case.oedema == AT_MACULA for case in known]),
            np.array([case.row.oedema_score for case in known]),
            np.array([case.row.oedema_risk == AT_MACULA for case in known]),
            [case.person for case in known],
        )
    # Always of photographs, since those are what a camera takes and a grader refuses.
    offered = [case for case in cases if case.row.status != MISSING]
    metrics["refusal_rates"] = {
        "all": _rates(offered, lambda _: "").get(""),
        "by_true_grade": _rates(offered, lambda case: case.truth),
    }
    if any(case.camera for case in offered):
        metrics["refusal_rates"]["by_camera"] = _rates(offered, lambda case: case.camera or BLANK)
    return metrics


def figures_by_part(cases: Sequence[Case], scale: Scale, unit: str | None) -> dict[str, Any]:
    parts = defaultdict(list)
    for case in cases:
        parts[case.part].append(case)
    return {value: figures(parts[value], scale, unit) for value in sorted(parts)}


def without_unit(cases: Iterable[Case], unit: str) -> list[str]:
    return [c.row.image for c in cases if not c.row.patient or (unit == "eye" and not c.row.eye)]


def require_unit(cases: Iterable[Case], unit: str | None) -> None:
    if unit and (unknown := without_unit(cases, unit)):
        raise LclError(
            f"The {unit} is not known for {examples(unknown)}. Name photographs like 10_left.jpg, "
            "or give the table of true grades the columns patient and eye."
        )


def _as_units(cases: Sequence[Case], unit: str) -> list[Case]:
    """The worst true grade of each, against its worst prediction.

    One goes to review if `lcl grade --by eye` would send any of its eyes there.
    """
    require_unit(cases, unit)

    def key(row: Grade) -> tuple[str, str | None]:
        return one_spelling(row.patient or ""), row.eye if unit == "eye" else None

    members = defaultdict(list)
    for case in cases:
        members[key(case.row)].append(case)
    return [_worst(some, _goes_to_review([c.row for c in some])) for some in members.values()]


def _goes_to_review(rows: Sequence[Grade]) -> bool:
    if all(row.status == "ok" and row.grade is not None for row in rows):
        return False
    scored = [replace(r, eye=r.eye or "unknown", score=_first(r.score, r.grade)) for r in rows]
    return any(eye.status != "ok" for eye in worst_of(scored, "eye"))


def _worst(cases: Sequence[Case], to_review: bool) -> Case:
    rows = [(_provisional(case) if to_review else case).row for case in cases]
    grade, score, probability, oedema_score, oedema_risk = (
        _highest(getattr(row, name) for row in rows)
        for name in ("grade", "score", "referable_probability", "oedema_score", "oedema_risk")
    )
    row = Grade(
        cases[0].row.image,
        refer=any(row.referred_for(RETINOPATHY) for row in rows),
        seen_in_training=any(row.seen_in_training for row in rows),
        oedema_score=oedema_score,
        oedema_risk=oedema_risk,
    )
    if to_review:
        row = replace(row, provisional_grade=grade, provisional_score=score)
        row = replace(row, provisional_probability=probability)
    else:
        row = replace(row, grade=grade, score=score, referable_probability=probability)
    oedema = _highest(case.oedema for case in cases)
    return Case(max(case.truth for case in cases), row, cases[0].person, oedema=oedema)


def _provisional(case: Case) -> Case:
    """As if one that was sent to review had been graded like the others."""
    if (row := case.row).grade is not None:
        return case
    row = replace(row, grade=row.provisional_grade, score=row.provisional_score)
    return replace(case, row=replace(row, referable_probability=row.provisional_probability))


def _of_graded(cases: Sequence[Case], scale: Scale, unit: str | None) -> dict[str, Any]:
    graded = [case for case in cases if case.row.grade is not None]
    rows = [case.row for case in graded]
    counts: dict[str, Any] = {
        "seen_in_training": sum(bool(row.seen_in_training) for row in rows),
        "refused": refused_metrics((c.truth for c in cases if c.row.grade is None), scale),
    }
    counts |= {"unit": unit} if unit else {}
    if not graded:
        return {"n": 0, **dict.fromkeys(["kappa", "kappa_interval", "accuracy"]), **counts}
    predicted = np.array([row.grade for row in rows])
    metrics = grading_metrics(
        np.array([case.truth for case in graded]),
        predicted,
        _first(_all([row.score for row in rows]), predicted),
        [case.person for case in graded],
        scale,
        # The true grades say nothing of oedema, so a referral for it alone is none here.
        np.array([row.referred_for(RETINOPATHY) for row in rows]),
        _all([row.referable_probability for row in rows]),
    )
    return metrics | counts


def _rates(cases: Sequence[Case], key: Callable[[Case], Any]) -> dict[str, Any]:
    totals, refused = (
        Counter(map(key, cases)),
        Counter(key(c) for c in cases if c.row.grade is None),
    )
    return {
        str(value): {"refused": refused[value], "of": n, "rate": refused[value] / n}
        for value, n in sorted(totals.items())
    }


def _all(values: list[float | None]) -> Any:
    return None if None in values else np.array(values)


def _first(value: Any, otherwise: Any) -> Any:
    return otherwise if value is None else value


def _highest(values: Iterable[Any]) -> Any:
    return max((value for value in values if value is not None), default=None)
