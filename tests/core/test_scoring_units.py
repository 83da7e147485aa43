import pytest
from sklearn.metrics import cohen_kappa_score
from support import invoke, write

import lcl_core
from lcl_core import Grade, LclError
from lcl_core.data.columns import SetTables
from lcl_core.data.label_maps import read_label_map
from lcl_core.data.records import Photo

#: Patient, eye, true grade, predicted grade (None if refused), camera.
PHOTOS = [
    *[(1, "left", 0, 0, "A"), (1, "left", 2, 0, "A"), (1, "right", 0, 1, "A")],
    *[(2, "left", 4, 3, "A"), (2, "right", 1, 1, "A")],
    *[(3, "left", 0, 0, "B"), (3, "left", 0, None, "B"), (3, "right", 0, 0, "B")],
    *[(4, "left", 3, None, "B"), (4, "right", 0, 0, "B")],
]


def rows():
    for n, (patient, eye, _, grade, _) in enumerate(PHOTOS):
        who = {"patient": str(patient), "eye": eye}
        if grade is None:
            guess = {"provisional_grade": 0, "provisional_score": 0, "provisional_probability": 0}
            yield Grade(f"p{n}.jpg", status="ungradable", **guess, **who)
        else:
            yield Grade(f"p{n}.jpg", grade, float(grade), "ok", "", grade / 5, grade > 1, **who)


@pytest.fixture
def files(tmp_path):
    lines = (
        f"p{n}.jpg,{p},{eye},{true},{camera}" for n, (p, eye, true, _, camera) in enumerate(PHOTOS)
    )
    truth = write(tmp_path / "t.csv", "\n".join(["image,patient,eye,grade,Camera", *lines]))
    lcl_core.write_grades([*rows()], tmp_path / "p.csv")
    return truth, tmp_path / "p.csv"


def kappa(truth, predicted):
    return pytest.approx(cohen_kappa_score(truth, predicted, labels=range(5), weights="quadratic"))


def test_an_eye_or_a_patient_has_its_worst_grade_and_is_not_cleared_by_a_fellow_eye(files):
    eyes, patients = (lcl_core.score(*files, by=unit) for unit in ("eye", "patient"))
    assert (eyes["n"], eyes["kappa"]) == (7, kappa([2, 0, 4, 1, 0, 0, 0], [0, 1, 3, 1, 0, 0, 0]))
    assert {side: each["n"] for side, each in eyes["by"].items()} == {"left": 3, "right": 4}
    assert (patients["n"], patients["kappa"]) == (3, kappa([2, 4, 0], [1, 3, 0]))
    assert patients["refused"] == {"n": 1, "grades": {"3": 1}, "referable": 1}
    assert patients["screening"]["sensitivity"] == 1 / 2
    assert patients["screening"]["specificity_interval"] == pytest.approx([0.025, 1])
    assert patients["with_refused"]["screening"]["sensitivity"] == 1 / 3


def test_either_table_may_have_one_row_a_patient(files, tmp_path):
    truth, predicted = files
    short = write(tmp_path / "short.csv", "Patient ID;Grade\n1;2\n2;4\n003;0\n4;3\n")
    lcl_core.write_grades(lcl_core.worst_of([*rows()], "patient"), tmp_path / "worst.csv")
    for pair in [
        (short, predicted),
        (truth, tmp_path / "worst.csv"),
        (short, tmp_path / "worst.csv"),
    ]:
        metrics = lcl_core.score(*pair, by="patient")
        assert (metrics["kappa"], metrics["refused"]["n"]) == (kappa([2, 4, 0], [1, 3, 0]), 1)
    with pytest.raises(LclError, match="Add --by patient"):
        lcl_core.score(short, predicted)


def test_refusals_are_given_by_camera_and_by_true_grade(files):
    rates = lcl_core.score(*files)["refusal_rates"]
    assert {name: each["rate"] for name, each in rates["by_camera"].items()} == {"A": 0, "B": 0.4}
    assert rates["by_true_grade"]["0"] == {"refused": 1, "of": 6, "rate": 1 / 6}
    text = invoke("score", *files, "--by", "patient", "--by", "camera").stdout
    assert "camera B: 2 of 5 (40.0%)" in text
    assert "camera = A" in text


def test_a_referral_for_oedema_alone_is_no_hit_and_no_false_alarm(tmp_path):
    truth = write(tmp_path / "t.csv", "image,grade\na,0\nb,3\nc,3")
    header = "image,grade,referable_probability,refer,reason\n"
    said = "a,0,.1,TRUE,oedema\nb,1,.2,TRUE,oedema\nc,3,.9,TRUE,retinopathy and oedema"
    point = lcl_core.score(truth, write(tmp_path / "p.csv", header + said))["screening"]
    assert (point["sensitivity"], point["specificity"]) == (0.5, 1)


def test_chosen_photographs_and_their_patients_give_no_figure(tmp_path):
    header = "Image;Grade;Chosen by\n7_left;4;LCL Select (second batch)\n"
    predicted = write(tmp_path / "p.csv", "image,grade\n7_left,0\n7_right,0\n8_left,0\n9_left,2")
    mixed = write(tmp_path / "t.csv", header + "7_right;4;\n8_left;0;\n9_left;2;")
    metrics = lcl_core.score(mixed, predicted)
    assert (metrics["n"], metrics["kappa"], metrics["left_out"]["chosen"]) == (2, 1, 2)
    with pytest.raises(LclError, match="no random sample"):
        lcl_core.score(write(tmp_path / "t.csv", header), predicted, partial=True)


def test_an_unknown_patient_is_refused(tmp_path):
    table = write(tmp_path / "t.csv", "image,grade\nfirst,0\nsecond,2")
    with pytest.raises(LclError, match="patient is not known for first"):
        lcl_core.score(table, table, by="patient")


@pytest.mark.parametrize(
    "text",
    ["name,value\nMA,1\nHE,2\nTotal,3", "id,name\n1,MA\n2,HE\nTOTAL,", "MA,1\nHE,2\nTotal,3"],
)
def test_a_label_maps_total_is_no_class(text, tmp_path):
    classes = read_label_map(write(tmp_path / "classes.csv", text))
    assert [(each.name, each.number) for each in classes] == [("MA", 1), ("HE", 2)]


def test_oedema_is_scored_by_the_worse_eye(tmp_path):
    truth = "image,grade,DME\n1_left,2,0\n1_right,2,1\n2_left,0,0\n2_right,0,0\n3_left,0,"
    said = "1_left,2,.9,2\n1_right,2,.1,0\n2_left,0,.2,0\n2_right,0,.3,1\n3_left,0,1,2"
    header = "image,grade,oedema_score,oedema_risk\n"
    files = write(tmp_path / "t.csv", truth), write(tmp_path / "p.csv", header + said)
    each, worse = (lcl_core.score(*files, by=by)["oedema"] for by in (None, "patient"))
    assert (each["n"], each["auc"], worse["n"], worse["auc"]) == (4, 0, 2, 1)


def test_a_sets_tables_give_namesakes_their_own_splits_values(tmp_path):
    photos = [Photo(tmp_path / name / "1.jpg", 0, name) for name in ("train", "test")]
    for name, risk in (("Training", 1), ("Testing", 2)):
        text = f"Image name,Risk of macular edema ,Clinic\n1,{risk},{name}"
        write(tmp_path / "tables" / f"{name} Labels.csv", text)
    tables = SetTables(tmp_path, None, {"camera": "clinic"}, photos)
    assert [*tables.oedema().values()] == [1, 2]
    assert [tables.further("camera")[photo.path] for photo in photos] == ["Training", "Testing"]
