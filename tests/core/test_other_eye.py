"""What the fellow eye may change in a row."""

import pytest

from lcl_core.data.grades import Grade
from lcl_core.data.scale import load_scale
from lcl_core.data.seen import Seen
from lcl_core.inference.deciding import decided
from lcl_core.models.decision import Decision, Screening


def left_eye(own, other, threshold=1.4, weight=0.3):
    point = Screening(slope=3, intercept=-4.5, threshold=threshold, target_sensitivity=0.85)
    cuts = [0.5, 1.5, 2.5, 3.5]
    decision = Decision(scale=load_scale(), cuts=cuts, screening=point, other_eye_weight=weight)
    rows = [
        Grade(eye, score=score, status="ok", patient="1", eye=eye, fingerprint="00" * 128)
        for eye, score in (("left", own), ("right", other))
    ]
    return next(decided(rows, decision, Seen.of()))


@pytest.mark.parametrize(
    ("own", "other", "grade", "refer", "note"),
    [
        (1.8, 0.0, 1, True, "alone it gets grade 2, and is referred"),
        (1.45, 0.0, 1, False, "alone it gets grade 1, and is referred"),
        (1.0, 3.0, 2, True, "alone it gets grade 1"),
        (2.0, 1.8, 2, True, None),
    ],
)
def test_a_healthy_fellow_clears_no_referable_eye_and_a_changed_row_says_so(
    own, other, grade, refer, note
):
    row = left_eye(own, other)
    assert (row.score, row.grade) == (pytest.approx(0.7 * own + 0.3 * other), grade)
    assert (row.refer, row.note) == (refer, note and f"blended with the other eye; {note}")


def test_with_no_blending_the_operating_point_alone_decides():
    row = left_eye(1.8, 0.0, threshold=2.0, weight=0)
    assert (row.grade, row.refer, row.note) == (2, False, None)
