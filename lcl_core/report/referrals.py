"""The page of `lcl grade --by patient --report`: who is to be seen, and why."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from lcl_core.data.grades import OEDEMA, RETINOPATHY, Grade
from lcl_core.data.names import one_spelling
from lcl_core.data.worst import worst_of
from lcl_core.models.decision import Decision
from lcl_core.report.grades import Card, drawn, is_borderline, origin
from lcl_core.report.page import render

VERDICTS = REFER, REVIEW, CLEAR = "refer", "review", "clear"


@dataclass(frozen=True)
class Patient:
    name: str
    verdict: str
    reasons: list[str]
    #: Referred for retinopathy, with no photograph of a referable grade.
    borderline: bool
    #: The right eye comes first, as on a clinic's forms. An eye's worst photograph leads.
    eyes: dict[str | None, list[Grade]]
    urgency: tuple[float, ...]

    @property
    def day(self) -> str:
        return max((row.graded_at or "")[:10] for rows in self.eyes.values() for row in rows)

    @property
    def pictured(self) -> list[Grade]:
        """Each eye's worst photograph, two if the eye is not known, and any that refers."""
        return [
            row
            for eye, rows in self.eyes.items()
            for place, row in enumerate(rows)
            if row.any_score is not None and (row.refer or place < (1 if eye else 2))
        ]


def by_urgency(grades: Sequence[Grade], decision: Decision) -> list[Patient]:
    """A file with no known patient stands alone, for review."""
    own = defaultdict(list)
    for row in grades:
        own[one_spelling(row.patient or "")].append(row)
    units = worst_of([row for row in grades if row.patient], "patient")
    patients = [_patient(unit, own[one_spelling(unit.patient or "")], decision) for unit in units]
    for row in own[""]:
        unit = replace(row, status=REVIEW).noting("no patient known")
        patients.append(_patient(unit, [row], decision))
    return sorted(patients, key=lambda each: each.urgency, reverse=True)


def to_picture(patients: Sequence[Patient], most: int) -> tuple[int, list[Grade]]:
    """How many patients get a card, and their pictures. No card is left half drawn."""
    rows, spent = list[Grade](), 0
    for count, patient in enumerate(patients):
        if (spent := spent + max(1, len(pictured := patient.pictured))) > most:
            return count, rows
        rows += pictured
    return len(patients), rows


def draw_referrals(
    grades: Sequence[Grade],
    patients: Sequence[Patient],
    with_cards: int,
    decision: Decision,
    cards: Iterable[Card],
    classes: Sequence[str],
) -> str:
    """The first `with_cards` patients get a card, and the rest a line."""
    pictures = {each["row"].image: each for each in drawn(cards, 480)}
    return render(
        "referrals",
        sections={v: [each for each in patients if each.verdict == v] for v in VERDICTS},
        with_cards=Counter(each.verdict for each in patients[:with_cards]),
        total=len(patients),
        origin=origin(grades),
        decision=decision,
        pictures=pictures,
        classes=classes,
    )


def _patient(unit: Grade, rows: list[Grade], decision: Decision) -> Patient:
    rows = sorted(rows, key=lambda row: row.severity, reverse=True)
    line, lowest = decision.scale.referable_from, decision.scale.first - 1
    top = max((lowest if row.any_grade is None else row.any_grade) for row in rows)
    high = line is not None and top >= line
    # A grader without an operating point leaves `refer` empty, and refers by the grade.
    diseased = [
        row
        for row in rows
        if row.referred_for(RETINOPATHY)
        or (not decision.screening and row.score is not None and decision.refers(row.score))
    ]
    swollen = [row for row in rows if row.referred_for(OEDEMA)]
    reasons = [_retinopathy(diseased, decision)] if diseased else []
    if swollen:
        reasons.append(f"Risk of macular oedema{_where(swollen)}: exudates near the fovea.")
    verdict = REFER if reasons else REVIEW if unit.status != "ok" or high or line is None else CLEAR
    if unit.note and (unit.status != "ok" or not any(row.eye for row in rows)):
        reasons.append(f"{unit.note[0].upper()}{unit.note[1:]}.")
    elif verdict == REVIEW and line is None:
        reasons.append("This grader's scale does not say which grades are referable.")
    elif verdict == REVIEW:
        reasons.append(f"Grade {top} is referable, though the score is under the referral line.")
    rank = max(top, line) if swollen and line is not None else top
    return Patient(
        unit.patient or unit.image,
        verdict,
        reasons,
        bool(diseased) and not high,
        {
            eye: of_eye
            for eye in ("right", "left", None)
            if (of_eye := [row for row in rows if row.eye == eye])
        },
        (-VERDICTS.index(verdict), rank, bool(swollen), rows[0].severity[1]),
    )


def _retinopathy(rows: Sequence[Grade], decision: Decision) -> str:
    row = max(rows, key=lambda each: each.any_score or 0)
    grade, screening = row.any_grade or 0, decision.screening
    found = f"{'grade' if row.status == 'ok' else 'provisional grade'} {grade}"
    if screening and is_borderline(row, decision):
        score, line = row.any_score or 0, screening.threshold
        why = f"its score of {score:.2f} reaches the referral line of {line:.2f}"
        if score < line:
            why = "it is referable before it is blended with the other eye"
        return f"Possible retinopathy{_where([row])}: only {found}, but {why}."
    alike = [each for each in rows if each.any_grade == grade]
    return f"Retinopathy{_where(alike)}: {found}, {decision.scale.name(grade)}."


def _where(rows: Sequence[Grade]) -> str:
    eyes = {row.eye for row in rows if row.eye}
    return " in both eyes" if len(eyes) == 2 else f" in the {eyes.pop()} eye" if eyes else ""
