"""The page of `lcl grade --report`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.findings import Masks
from lcl_core.data.grades import Grade
from lcl_core.data.records import Boxes
from lcl_core.imaging.picture import Picture
from lcl_core.models.decision import Decision
from lcl_core.report.lesions import outlines
from lcl_core.report.page import embedded, render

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
    listed: Sequence[Grade],
    classes: Sequence[str],
) -> str:
    """`cards` are drawn one at a time. The rows of `listed` get no picture."""
    drawn = [
        {
            "row": card.row,
            "image": embedded(card.picture.pixels, 480 if classes else 320),
            "heat": None if card.evidence is None else embedded(_glow(card.evidence)),
            "lesions": outlines(card.lesions, card.picture) if card.lesions else [],
        }
        for card in cards
    ]
    scale, counts = decision.scale, Counter(grade.grade for grade in grades)
    return render(
        "grades",
        total=len(grades),
        counts=[(grade, scale.name(grade), counts[grade]) for grade in reversed(scale.grades)],
        unusable=[grade for grade in grades if grade.score is None],
        screening=decision.screening,
        cards=drawn,
        has_heat=any(card["heat"] for card in drawn),
        listed=listed,
        classes=classes,
    )


def _glow(evidence: NDArray[np.float32]) -> NDArray[np.uint8]:
    # Weak evidence stays faint, where scaling each map to its own peak would make it glow.
    strength = (evidence / max(float(evidence.max()), _LEAST_FULL_GLOW)).clip(0, 1)
    glow = np.empty((*evidence.shape, 4), np.uint8)
    glow[..., :3], glow[..., 3] = (90, 40, 255), (strength**1.5 * 28).round() * 8
    return glow
