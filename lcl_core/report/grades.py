"""The page of `lcl grade --report`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.findings import Masks
from lcl_core.data.grades import RETINOPATHY, Grade
from lcl_core.data.records import Boxes
from lcl_core.imaging.picture import Picture
from lcl_core.models.decision import Decision
from lcl_core.report.lesions import on_square, outlines
from lcl_core.report.page import embedded, render
from lcl_core.support.parallel import ahead

#: In grades for each cell.
_LEAST_FULL_GLOW = 0.01


@dataclass(frozen=True)
class Card:
    row: Grade
    picture: Picture
    evidence: NDArray[np.float32] | None
    lesions: Boxes | Masks | None


def draw_grades(
    grades: Sequence[Grade],
    decision: Decision,
    cards: Iterable[Card],
    classes: Sequence[str],
) -> str:
    """`cards` are drawn a few at a time. The other rows are listed."""
    pictures = drawn(cards, 480 if classes else 320)
    shown = {each["row"].image for each in pictures}
    scale, counts = decision.scale, Counter(grade.grade for grade in grades)
    return render(
        "grades",
        total=len(grades),
        counts=[(grade, scale.name(grade), counts[grade]) for grade in reversed(scale.grades)],
        unusable=[grade for grade in grades if grade.score is None],
        decision=decision,
        referred=sum(bool(row.refer) for row in grades),
        borderline={row.image for row in grades if is_borderline(row, decision)},
        origin=origin(grades),
        cards=pictures,
        listed=[
            row for row in by_severity(grades) if row.score is not None and row.image not in shown
        ],
        classes=classes,
    )


def by_severity(grades: Sequence[Grade]) -> list[Grade]:
    scored = (row for row in grades if row.any_score is not None)
    return sorted(scored, key=lambda row: row.severity, reverse=True)


def is_borderline(row: Grade, decision: Decision) -> bool:
    """Referred for retinopathy by its score, though its grade is not a referable one."""
    line, grade = decision.scale.referable_from, row.any_grade
    known = decision.screening is not None and row.referred_for(RETINOPATHY)
    return known and line is not None and grade is not None and grade < line


def drawn(cards: Iterable[Card], width: int) -> list[dict[str, Any]]:
    return list(ahead(lambda card: _drawn(card, width), cards))


def _drawn(card: Card, width: int) -> dict[str, Any]:
    fovea, picture = card.row.fovea, card.picture
    return {
        "row": card.row,
        "image": embedded(picture.pixels, width),
        "heat": None if card.evidence is None else embedded(_glow(card.evidence)),
        "lesions": outlines(card.lesions, picture) if card.lesions else [],
        "fovea": fovea and on_square(fovea, picture),
    }


def origin(grades: Sequence[Grade]) -> str:
    """Which model graded these, and when."""
    days = sorted({row.graded_at[:10] for row in grades if row.graded_at})
    models = sorted({row.model[:16] for row in grades if row.model})
    when = f" from {days[0]} to {days[-1]}" if len(days) > 1 else "".join(f" on {d}" for d in days)
    by = f" by model {', '.join(models)}" if models else ""
    return f"{len(grades):,} photographs, graded{when}{by}."


def _glow(evidence: NDArray[np.float32]) -> NDArray[np.uint8]:
    # Weak evidence stays faint, where scaling each map to its own peak would make it glow.
    strength = (evidence / max(float(evidence.max()), _LEAST_FULL_GLOW)).clip(0, 1)
    glow = np.empty((*evidence.shape, 4), np.uint8)
    glow[..., :3], glow[..., 3] = (90, 40, 255), (strength**1.5 * 28).round() * 8
    return glow
