import re
from dataclasses import replace

import pytest
from support import fundus

from lcl_core import Grade
from lcl_core.data.scale import load_scale
from lcl_core.imaging.picture import Preprocessing, prepare_picture
from lcl_core.models.decision import Decision, Screening
from lcl_core.report.grades import Card, draw_grades
from lcl_core.report.referrals import by_urgency, draw_referrals, to_picture

BY_GRADE = Decision.fixed(load_scale())
SCREENING = Screening(slope=1, intercept=0, threshold=1.1, target_sensitivity=0.9)
DECISION = BY_GRADE.model_copy(update={"screening": SCREENING})


def eyes(patient, right, left=0.0, **of_left):
    rows = [
        Grade(f"{patient}{eye}", round(score), score, refer=score >= 1.1, patient=patient, eye=eye)
        for eye, score in (("right", right), ("left", left))
    ]
    return [rows[0], replace(rows[1], **of_left)]


POOR = {"grade": None, "score": None, "status": "ungradable", "refer": None}
GRADES = [
    *eyes("<b>clear", 0.9),
    *eyes("poor", 0.2, **POOR, provisional_grade=0, provisional_score=0.1),
    *eyes("borderline", 1.2),
    *eyes("moderate", 2.2),
    *eyes("swollen", 0.3, refer=True, reason="oedema", oedema_risk=2),
    *eyes("poor but ill", 0, **POOR | {"refer": True}, provisional_grade=3, provisional_score=3.0),
    eyes("one eye", 4.0)[0],
    Grade("stray.dcm", status="unreadable"),
]


def test_patients_come_by_urgency_each_with_its_reason():
    found = [(each.name, each.verdict, each.reasons[:1]) for each in by_urgency(GRADES, DECISION)]
    assert [(name, verdict) for name, verdict, _ in found] == [
        *(
            (name, "refer")
            for name in ("one eye", "poor but ill", "swollen", "moderate", "borderline")
        ),
        *[("poor", "review"), ("stray.dcm", "review"), ("<b>clear", "clear")],
    ]
    assert "left eye: provisional grade 3" in found[1][2][0]
    assert found[2][2] == ["Risk of macular oedema in the left eye: exudates near the fovea."]
    assert "only grade 1, but its score of 1.20 reaches the referral line of 1.10" in found[4][2][0]


@pytest.mark.parametrize(
    ("decision", "refer", "verdict"),
    [
        (BY_GRADE, None, "refer"),
        (DECISION, False, "review"),
        (Decision.fixed(load_scale("0-2")), None, "review"),
    ],
)
def test_a_referable_grade_is_never_called_clear(decision, refer, verdict):
    (patient,) = by_urgency([replace(row, refer=refer) for row in eyes("1", 2.0)], decision)
    assert patient.verdict == verdict and patient.reasons


@pytest.mark.parametrize(("most", "cards"), [(0, 0), (4, 2), (100, 8)])
def test_everyone_is_on_the_page_however_few_are_pictured(most, cards):
    patients = by_urgency(GRADES, DECISION)
    count, pictured = to_picture(patients, most)
    assert count == cards and len(pictured) <= most
    page = draw_referrals(GRADES, patients, count, DECISION, [], [])
    names = re.findall(r"&middot; (.*)</h3>|<td><b>(.*?)</b>", page)
    assert [*dict.fromkeys(map("".join, names))] == [
        each.name.replace("<b>", "&lt;b&gt;") for each in patients
    ]
    assert "1 of the 5 referred has possible retinopathy, with no grade above 1" in page


def test_a_blended_score_under_the_line_is_not_said_to_reach_it():
    (patient,) = by_urgency(eyes("1", 0.4, 1.0, refer=True), DECISION)
    assert patient.verdict == "refer"
    assert "grade 1, but it is referable before it is blended" in patient.reasons[0]


def test_a_photograph_of_no_known_patient_clears_nobody():
    (alone,) = by_urgency([Grade("a.jpg", 0, 0.1, refer=False)], DECISION)
    assert (alone.verdict, alone.reasons) == ("review", ["No patient known."])


def test_a_missing_photograph_is_not_shown_as_another_patients_namesake():
    own = eyes("1", 2.0)
    grades = [*own, Grade(own[0].image, status="missing", patient="2", eye="right")]
    card = Card(own[0], prepare_picture(fundus(0), Preprocessing(size=64)), None, None)
    page = draw_referrals(grades, by_urgency(grades, DECISION), 2, DECISION, [card], [])
    assert page.count("<img") == 1


def test_the_page_of_photographs_explains_a_referral_with_a_low_grade_too():
    page = draw_grades(GRADES, DECISION, [], [])
    assert "1 of the 5 referred has possible retinopathy, with no grade above 1" in page
    assert "grade 2 starts at a score of 1.50" in page and "starts lower, at 1.10" in page
