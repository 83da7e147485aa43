"""From a result for each photograph to one for each eye or patient."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from lcl_core.data.grades import OEDEMA, RETINOPATHY, WITHHELD, Grade, referral_reason
from lcl_core.data.names import one_spelling
from lcl_core.errors import LclError, examples
from lcl_core.imaging.fingerprint import MOST_DIFFERENT, distances, pack

#: No disease can hide in these: the file shows no retina, or its retina has a provisional grade.
_LOOKED_AT = {"blank", "not_fundus", "too_small", *WITHHELD}


def worst_of(grades: Sequence[Grade], unit: Literal["eye", "patient"]) -> list[Grade]:
    """The worst photograph of each eye or patient.

    The status is `review` if an eye has no usable photograph, or a photograph is missing or
    cannot be read: it could be the worse one.
    """
    if unit not in ("eye", "patient"):
        raise LclError(f"The unit is 'eye' or 'patient', not {unit!r}.")
    require_known(grades, unit)
    units: dict[tuple[str, str | None], list[Grade]] = defaultdict(list)
    for each in grades:
        units[one_spelling(each.patient or ""), each.eye if unit == "eye" else None].append(each)
    results = []
    for (patient, eye), rows in units.items():
        # A missing photograph of an unknown eye could be of this one.
        either = units.get((patient, None), []) if eye else []
        results.append(_worst(rows + either, both_eyes=unit == "patient"))
    return results


def is_known(row: Grade, unit: str) -> bool:
    """A file that could not be looked at needs no eye: it may be of either."""
    return bool(row.patient and (unit != "eye" or row.eye or row.status not in ("ok", *WITHHELD)))


def require_known(rows: Sequence[Grade], unit: str) -> None:
    unknown = [
        row.image + (f" ({row.note})" if row.note else "")
        for row in rows
        if not is_known(row, unit)
    ]
    if unknown:
        raise LclError(
            f"The {unit} is not known for {examples(unknown)}. Name photographs like "
            "10_left.jpg, or give a table with the columns image, patient and eye (--patients)."
        )


def _worst(rows: list[Grade], both_eyes: bool) -> Grade:
    usable = [row for row in rows if row.score is not None]
    worst = max(usable, key=lambda row: row.score or 0) if usable else rows[0]
    worst = _with_findings_of(usable, worst)
    covered = {row.eye for row in usable if row.eye}
    lacking = [
        f"{row.image} ({row.status})".strip()
        for row in rows
        if row.score is None and (row.status not in _LOOKED_AT or row.eye not in covered)
    ]
    # A poor photograph that shows disease counts, whatever a better one of that eye shows.
    suspects = [row for row in rows if row.score is None and row.refer]
    if lacking:
        note = f"not usable: {examples(lacking)}"
    elif suspects and not worst.refer:
        note = f"referable, but {suspects[0].status}: {examples([row.image for row in suspects])}"
    elif both_eyes and len(covered) == 1:
        note = f"no photograph of the {'right' if 'left' in covered else 'left'} eye"
    elif both_eyes and len(usable) == 1:
        note = "no photograph of the other eye"
    elif both_eyes and _one_picture(usable):
        note = "its photographs are copies of one picture"
    else:
        worst = replace(worst, reason=_reason(rows))
        return worst if covered else worst.noting("not known to show both eyes")
    if usable:
        note += f"; the others show grade {worst.grade}"
    # One diseased eye is reason enough to refer, but one healthy eye does not clear a patient.
    unit = Grade(
        worst.image,
        patient=worst.patient,
        eye=worst.eye,
        refer=any(row.refer for row in rows) or None,
        reason=_reason(rows),
        model=worst.model,
        graded_at=worst.graded_at,
    )
    return replace(unit, status="review", note=note)


def _with_findings_of(usable: list[Grade], worst: Grade) -> Grade:
    """Oedema may be in the eye that has the lower grade."""
    return replace(
        worst,
        refer=any(row.refer for row in usable) or worst.refer,
        oedema_score=max(
            (r.oedema_score for r in usable if r.oedema_score is not None), default=None
        ),
        oedema_risk=max((r.oedema_risk for r in usable if r.oedema_risk is not None), default=None),
    )


def _reason(rows: list[Grade]) -> str | None:
    return referral_reason(
        *(any(r.referred_for(why) for r in rows) for why in (RETINOPATHY, OEDEMA))
    )


def _one_picture(rows: list[Grade]) -> bool:
    """Two eyes behind one smeared lens can be somewhat alike, so this asks for a close match."""
    packed = pack([row.fingerprint for row in rows if row.fingerprint])
    return len(packed) == len(rows) and distances(packed, packed[:1]).max() <= MOST_DIFFERENT // 2
