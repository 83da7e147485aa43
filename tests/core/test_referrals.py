"""Nobody is cleared, dropped or overwritten on the way from photographs to a result file."""

import re
import shutil
from dataclasses import replace

import pytest
from support import invoke, rows_of, save_photos, write

import lcl_core
from lcl_core import Grade, LclError
from lcl_core.data.given import name_photographs
from lcl_core.data.roster import roster


def by(unit, folder, table=None):
    """As if every photograph were healthy."""
    rows = roster(name_photographs(folder), table and write(folder / "list.csv", table))
    healthy = [replace(r, grade=0, score=0, refer=False) if r.status == "ok" else r for r in rows]
    return [(row.patient, row.status, row.refer) for row in lcl_core.worst_of(healthy, unit)]


def touched(folder, *names):
    for name in names:
        write(folder / name, "")
    return folder


def test_one_eye_does_not_clear_a_patient(tmp_path):
    touched(tmp_path, "1_left.jpg", "1_right.jpg", "2_left_1.jpg", "2_left_2.jpg")
    assert by("patient", tmp_path) == [("1", "ok", False), ("2", "review", None)]


def test_one_diseased_eye_still_refers():
    rows = [Grade("a", 4, 3.9, refer=True, patient="1", eye="left")]
    (row,) = lcl_core.worst_of(rows, "patient")
    assert (row.status, row.refer) == ("review", True)
    assert row.note == "no photograph of the right eye; the others show grade 4"


@pytest.mark.parametrize(
    ("names", "patients"),
    [
        (["P1/macula_left.jpg", "P2/macula_right.jpg"], ["P1", "P2"]),
        (["siteA/10_left.jpg", "siteB/10_right.jpg"], ["siteA/10", "siteB/10"]),
        (["north/1_left.jpg", "south/1_right.jpg"], ["north/1", "south/1"]),
        (["left_smith.jpg", "right_jones.jpg"], ["smith", "jones"]),
        (["exam_12_left.jpg", "exam_13_right.jpg"], ["exam_12", "exam_13"]),
        (["P-7_left.jpg", "P-8_right.jpg"], ["p-7", "p-8"]),
    ],
)
def test_two_people_are_not_merged(names, patients, tmp_path):
    assert by("patient", touched(tmp_path, *names)) == [(p, "review", None) for p in patients]


def test_a_day_is_no_patient(tmp_path):
    with pytest.raises(LclError, match="patient is not known"):
        by("patient", touched(tmp_path, "2024-01-05_left.jpg", "2024-01-06_right.jpg"))


def test_every_listed_person_gets_a_row(tmp_path):
    touched(tmp_path, "a.jpg", "b.jpg", "c.jpg")
    table = "image,patient,eye\na,007,L\nb,7,R\nc,8,L\nd,8,R\ne,9,\n,10,"
    absent = [("8", "review", None), ("9", "review", None), ("10", "review", None)]
    assert by("patient", tmp_path, table) == [("007", "ok", False), *absent]
    assert by("eye", tmp_path, table)[2:] == [("8", "ok", False), *absent]


def test_an_absent_file_does_not_lend_its_patient_to_a_namesake(tmp_path):
    touched(tmp_path, "b/OS.jpg", "b/OD.jpg")
    table = "image,patient\na/OS.jpg,1\nb/OS.jpg,2\nb/OD.jpg,2"
    assert by("patient", tmp_path, table) == [("2", "ok", False), ("1", "review", None)]


def test_an_image_under_two_patients_is_refused(tmp_path):
    with pytest.raises(
        LclError, match=r"line 3: a\.jpg is listed under the patient 2, and under 1"
    ):
        by("patient", touched(tmp_path, "a.jpg"), "image,patient\na,1\na.jpg,2")


def test_score_says_what_it_left_out_by_true_grade(tmp_path):
    truth = write(tmp_path / "t.csv", "image,grade,site\na,0,x\nb,2,x\nc,4,y\nd,4,x\ne,1,x\nf,,x")
    predicted = write(tmp_path / "p.csv", "image,grade\na,0\nb,2\nc,\nd,")
    metrics = lcl_core.score(truth, predicted, partial=True, by="site")
    assert metrics["refused"] == {"n": 3, "grades": {"1": 1, "4": 2}, "referable": 2}
    assert [part["refused"]["n"] for part in metrics["by"].values()] == [2, 1]
    text = invoke("score", truth, predicted, "--partial", "--by", "site").stdout
    assert "3 of 5 (1 of grade 1, 2 of grade 4; 2 referable)" in text


def test_score_resamples_people_and_not_their_shots(tmp_path):
    def interval(name, shots):
        for file, wrong in (("t.csv", 0), ("p.csv", 1)):
            rows = [
                f"{name.format(n, shot)},{(n + wrong * (n % 3 == 0)) % 5}\n"
                for n in range(10, 30)
                for shot in range(shots)
            ]
            write(tmp_path / file, "image,grade\n" + "".join(rows))
        return lcl_core.score(tmp_path / "t.csv", tmp_path / "p.csv")["kappa_interval"]

    for name in ("{}_OD_{}", "P{}/{}.jpg"):
        assert interval(name, 4) == pytest.approx(interval("{}x{}", 1))


@pytest.mark.parametrize("copied", [False, True])
@pytest.mark.parametrize(
    ("old", "new"), [("note", "note,decision"), ("b,,,blank", "b,2,,blank"), ("False", "no")]
)
def test_a_changed_result_is_not_overwritten(old, new, copied, tmp_path):
    rows = [Grade("a", 0, 0.1, refer=False), Grade("b", status="blank")]
    out = tmp_path / "grades.csv"
    lcl_core.write_grades(rows, out)
    if copied:
        out = shutil.copy(out, tmp_path / "copy.csv")
        lcl_core.write_grades(rows, shutil.copy(out, tmp_path / "untouched.csv"))
    changed = write(out, out.read_text().replace(old, new)).read_text()
    with pytest.raises(LclError, match="has been changed"):
        lcl_core.write_grades(rows, out)
    assert out.read_text() == changed


@pytest.mark.parametrize(
    ("command", "name"), [("grade", "a.csv"), ("detect", "a.json"), ("embed", "a.csv")]
)
def test_commands_keep_an_earlier_result(command, name, tiny_run, tmp_path):
    good, bad = save_photos(tmp_path / "good", ["a.jpg"]), touched(tmp_path / "bad", "a.jpg")
    model, out = tiny_run.folder, tmp_path / name
    assert "No photograph" in invoke(command, model, bad, "--out", out, fails=True).stderr
    invoke(command, model, good, "--out", out)
    earlier = out.read_bytes()
    assert "left as it was" in invoke(command, model, bad, "--out", out, fails=True).stderr
    assert out.read_bytes() == earlier
    out.write_bytes(earlier.replace(b"a.jpg", b"b.jpg"))
    assert "has been changed" in invoke(command, model, good, "--out", out, fails=True).stderr


def test_an_unfinished_or_absent_file_means_review(tiny_run, tmp_path):
    photos = save_photos(tmp_path / "photos", ["1_left.jpg", "1_right.jpg", "2_left.jpg"])
    write(photos / "2_right.jpg.part", "")
    table, out = write(tmp_path / "list.csv", "image,patient\nx.jpg,3"), tmp_path / "out.csv"
    options = ["--by=patient", "--patients", table, "--report", tmp_path / "page.html"]
    result = invoke("grade", tiny_run.folder, photos, "--out", out, *options)
    assert [row["status"] for row in rows_of(out)] == ["ok", "review", "review"]
    assert "Graded 3 of 5" in result.stdout
    assert "2 of 3 patients need review" in result.stdout
    assert "x.jpg" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("status", "verdict"),
    [
        *((each, "review") for each in ("unreadable", "truncated", "several_retinas", "failed")),
        *((each, "ok") for each in ("blank", "not_fundus", "ungradable")),
    ],
)
def test_a_second_photograph_that_nothing_has_looked_at_could_be_the_worse(status, verdict):
    rows = [Grade(eye, 0, 0.1, refer=False, patient="1", eye=eye) for eye in ("left", "right")]
    rows.append(Grade("again", status=status, patient="1", eye="left"))
    assert lcl_core.worst_of(rows, "patient")[0].status == verdict


def test_score_measures_a_grader_that_sent_every_photograph_to_review(tmp_path):
    rows = [
        Grade(f"{n}", status="unfamiliar", provisional_grade=n, seen_in_training=n == 4)
        for n in range(5)
    ]
    lcl_core.write_grades(rows, tmp_path / "p.csv")
    truth = write(tmp_path / "t.csv", "image,grade\n0,0\n1,1\n2,2\n3,3\n4,4\n")
    result = invoke("score", truth, tmp_path / "p.csv")
    assert "1 of these photographs trained the grader" in result.stderr
    assert re.findall(r"kappa (\S+) .*on (\d) ", result.stdout) == [
        *[("undefined", "0"), ("1.000", "5")],
        *[("undefined", "0"), ("1.000", "4")],
    ]
