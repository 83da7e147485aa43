from support import rows_of, write

import lcl_core
from lcl_core import Grade


def eye(side, grade, reason=None, risk=0, **more):
    found = {"oedema_score": risk / 2, "oedema_risk": risk, "reason": reason, "refer": bool(reason)}
    return Grade(side, grade, float(grade), patient="1", eye=side, **found | more)


def test_oedema_in_the_eye_with_the_lower_grade_refers_the_patient():
    (row,) = lcl_core.worst_of([eye("left", 1), eye("right", 0, "oedema", 2)], "patient")
    assert (row.image, row.grade, row.refer, row.reason) == ("left", 1, True, "oedema")
    assert (row.oedema_score, row.oedema_risk) == (1, 2)


def test_each_eye_adds_its_reason_even_if_its_grade_is_withheld():
    poor = Grade("r", status="ungradable", patient="1", eye="right", refer=True, reason="oedema")
    for right in (eye("right", 0, "oedema", 2), poor):
        (row,) = lcl_core.worst_of([eye("left", 3, "retinopathy"), right], "patient")
        assert (row.refer, row.reason) == (True, "retinopathy and oedema")


def test_the_table_has_oedema_and_score_still_reads_its_grades(tmp_path):
    rows = [eye("left", 0, "oedema", 2, fovea=(10.4, 20.6), disc=(30, 40)), eye("right", 3)]
    lcl_core.write_grades(rows, tmp_path / "p.csv")
    names = ["reason", "oedema_score", "oedema_risk", "fovea_x", "fovea_y", "disc_x", "disc_y"]
    assert [[row[name] for name in names] for row in rows_of(tmp_path / "p.csv")] == [
        ["oedema", "1.0", "2", "10", "21", "30", "40"],
        ["", "0.0", "0", "", "", "", ""],
    ]
    truth = write(tmp_path / "t.csv", "image,grade\nleft,0\nright,3\n")
    assert lcl_core.score(truth, tmp_path / "p.csv")["accuracy"] == 1
