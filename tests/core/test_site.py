"""`select`, `adapt` and `evaluate`, as a site uses them."""

import json
import shutil
from dataclasses import replace

import openpyxl
import pytest
from sklearn.metrics import cohen_kappa_score
from support import invoke, rows_of, write

import lcl_core
from lcl_core import LclError
from lcl_core.config.loading import load_config
from lcl_core.config.named_models import locate
from lcl_core.data.seen import Seen
from lcl_core.imaging.fingerprint import pack
from lcl_core.imaging.picture import Preprocessing, prepare_picture
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.models.folder import open_model
from lcl_core.pipeline import inputs

SIZE = 128
SMALL = {"preprocessing.size": SIZE, "hardware.precision": "fp32"}


@pytest.fixture(scope="module")
def photos(drawn, tmp_path_factory):
    """16 patients, whose grade is their number modulo 5, with no label file."""
    folder = tmp_path_factory.mktemp("site")
    for name in eyes(range(16)):
        shutil.copy(drawn / "graded" / name, folder)
    return folder


@pytest.fixture(scope="module")
def parent(photos, tmp_path_factory):
    """`builtin` on small pictures, as if patient 15's left eye had trained it."""
    model, small = GraderModel.open(locate("builtin")), Preprocessing(size=SIZE)
    detector = replace(model.detector, options=model.detector.options | {"size": SIZE}, graph=None)
    seen = Seen(pack([prepare_picture(photos / "15_left.jpg", small).facts.fingerprint]))
    model = replace(model, detector=detector, preprocessing=small, seen=seen)
    return model.save(tmp_path_factory.mktemp("parent"), {}).path


def eyes(patients):
    return [f"{patient}_{eye}.jpg" for patient in patients for eye in ("left", "right")]


def grade_of(name):
    return int(name.split("_")[0]) % 5


def table(path, names, **columns):
    rows = [[name, grade_of(name), *(each(name) for each in columns.values())] for name in names]
    lines = (",".join(map(str, row)) for row in [["image", "grade", *columns], *rows])
    return write(path, "\n".join(lines))


@pytest.fixture(scope="module")
def adapt(parent, photos, tmp_path_factory):
    out = tmp_path_factory.mktemp("adapted") / "run"

    def run(labels, until="evaluate", **settings):
        given = {"data": photos, "labels": labels, "grader": parent, "until": until}
        return lcl_core.run("adapt", out, settings=SMALL | settings, **given)

    return run


def predicted(result):
    return {r["image"].rpartition("/")[2]: r for r in rows_of(result.folder / "predictions.csv")}


def kappa(rows, column="grade"):
    truth, said = ([int(row[name]) for row in rows] for name in ("true_grade", column))
    return cohen_kappa_score(truth, said, labels=range(5), weights="quadratic")


def test_the_preset_prepares_photographs_as_the_built_in_model_does():
    config = load_config("adapt")
    assert config.preprocessing.dump() == config.given_grader["preprocessing"]


def test_few_labels_are_cross_validated_without_what_trained_the_parent(adapt, tmp_path):
    names = eyes([*range(10), 15])
    result = adapt(table(tmp_path / "t.csv", names), until="report")
    metrics, rows = result.metrics, predicted(result)
    assert (metrics["labels"], rows.keys()) == (22, {*eyes(range(10))})
    assert metrics["kappa"] == pytest.approx(kappa(rows.values()))
    gain = kappa(rows.values()) - kappa(rows.values(), "baseline_grade")
    assert metrics["gain"]["kappa"] == pytest.approx(gain)
    page = (result.folder / "report.html").read_text()
    assert "Cross-validated kappa" in page and "Gain from adapting" in page and " wide" in page

    # The folds follow each patient's highest grade, which stays.
    text = (tmp_path / "t.csv").read_text().replace("4_left.jpg,4", "4_left.jpg,0")
    again = predicted(adapt(write(tmp_path / "t.csv", text)))
    changed = {name for name in rows if rows[name]["score"] != again[name]["score"]}
    assert changed and changed.isdisjoint(eyes([4]))


def test_a_split_column_is_the_test_and_the_model_grades_as_the_run_did(
    adapt, parent, photos, tmp_path
):
    tested = eyes(range(10, 15))
    labels = tmp_path / "t.csv"
    table(labels, eyes(range(15)), split=lambda name: "test" if name in tested else "train")
    result = adapt(labels)
    rows = predicted(result)
    assert (rows.keys(), result.metrics["adapted"]["cross_validated"]) == ({*tested}, False)
    for model, column in ((parent, "baseline_grade"), (result.folder, "grade")):
        grader = lcl_core.load_grader(model, precision="fp32", any_camera=True)
        grades = grader.grade([photos / name for name in tested])
        assert [row.grade for row in grades] == [int(rows[name][column]) for name in tested]
    assert [row.score for row in grades] == pytest.approx(
        [float(rows[name]["score"]) for name in tested], abs=1e-3
    )
    old, new = (open_model(each, "grader").weights() for each in (parent, result.folder))
    assert old.keys() == new.keys() and all((old[name] == new[name]).all() for name in old)

    everyone = table(tmp_path / "all.csv", eyes(range(16)))
    metrics = lcl_core.evaluate(result.folder, photos, labels=everyone, precision="fp32")
    assert (metrics["n"], metrics["seen_by_model"]["n"]) == (10, 22)
    assert metrics["kappa"] == pytest.approx(result.metrics["kappa"])


def test_a_chosen_table_trains_and_gives_no_figure_after_a_spreadsheet_has_saved_it(
    adapt, parent, photos, tmp_path
):
    out = tmp_path / "chosen.csv"
    invoke("select", parent, photos, "-n", 12, "--out", out, "--precision", "fp32")
    rows = rows_of(out)
    patients = {int(row["image"].split("_")[0]) for row in rows}
    assert len(patients - {15}) == len(rows) == 12 and not any(row["grade"] for row in rows)
    book = openpyxl.Workbook()
    for row in [["Our grades"], [*rows[0]]]:
        book.active.append(row)
    for row in reversed(rows):
        book.active.append([row["image"], grade_of(row["image"]), row["chosen_by"]])
    book.save(labels := tmp_path / "filled.xlsx")

    result = adapt(labels)
    assert (result.metrics["labels"], result.metrics["adapted"]["chosen"]) == (12, 12)
    assert not {"kappa", "screening", "baseline"} & result.metrics.keys()
    assert not (result.folder / "predictions.csv").exists()
    lcl_core.prepare(photos, tmp_path / "prepared", labels=labels, size=SIZE)
    with pytest.raises(LclError, match="no random sample"):
        lcl_core.evaluate(parent, tmp_path / "prepared")
    with pytest.raises(LclError, match="no random sample"):
        given = {"data": tmp_path / "prepared", "detector": parent, "settings": SMALL}
        lcl_core.run("lesions", tmp_path / "other", **given)

    more = lcl_core.select(parent, photos, 3, out, labels=labels, precision="fp32")
    assert {int(name.split("_")[0]) for name in more} == {*range(15)} - patients
    assert sum(bool(row["grade"] and row["chosen_by"]) for row in rows_of(out)) == 12
    write(out, out.read_text().replace(",,", ",2,"))
    with pytest.raises(LclError, match="changes would be lost"):
        lcl_core.select(parent, photos, 3, out)


@pytest.mark.parametrize("settings", [{}, {"data.test_fraction": 0.3}, {"data.folds": 3}])
def test_beside_random_grades_chosen_ones_only_train(settings, adapt, tmp_path):
    chosen = [f"{patient}_left.jpg" for patient in range(8)]
    mark = {"chosen_by": lambda name: "lcl select" * (name in chosen)}
    rows = predicted(adapt(table(tmp_path / "t.csv", eyes(range(15)), **mark), **settings))
    assert rows and rows.keys() <= {*eyes(range(8, 15))}


def test_of_a_large_folder_the_graded_patients_and_a_sample_are_read(photos, tmp_path, monkeypatch):
    survey = inputs.survey
    monkeypatch.setattr(inputs, "survey", lambda listed: survey(listed, 8))
    labels = table(tmp_path / "t.csv", [f"{patient}_left.jpg" for patient in range(6)])
    config = load_config("adapt", {"data.path": photos, "data.labels": labels})
    read = inputs.read_inputs(config, True, True).main
    paths = {photo.path for photo in read.dataset.photos}
    assert {photos / name for name in eyes(range(6))} <= paths
    assert len(paths - read.oversampled) == 8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"evaluator.penalty": 1}, "evaluator.penalty: no effect, because a given grader"),
        ({"grader.cuts": "fixed"}, "grader.cuts: no effect"),
        ({"data.scale": "0-6"}, "has 5 grades"),
        ({}, "8 labelled photographs .* too few to adapt"),
    ],
)
def test_what_cannot_be_adapted_is_refused(settings, message, adapt, tmp_path):
    with pytest.raises(LclError, match=message):
        adapt(table(tmp_path / "t.csv", eyes(range(4))), **settings)


def test_evaluate_reports_by_column_and_patient_without_the_trained_patient(
    parent, photos, tmp_path
):
    camera = {"camera": lambda name: "<b>A" if "left" in name else "B"}
    labels, out = table(tmp_path / "t.csv", eyes(range(10, 16)), **camera), tmp_path / "out"
    options = ["--labels", labels, "--out", out, "--any-camera", "--precision", "fp32"]
    text = invoke("evaluate", parent, "--data", photos, "--by", "Camera", *options).stdout
    metrics, rows = json.loads((out / "metrics.json").read_text()), rows_of(out / "predictions.csv")
    assert [row["image"] for row in rows if row["left_out"]] == eyes([15])
    assert metrics["kappa"] == pytest.approx(kappa(rows[:10]))
    referrals = {(row["refer"] == "True", bool(row["reason"])) for row in rows}
    assert referrals == {(True, True), (False, False)}
    assert metrics["by"]["B"]["kappa"] == pytest.approx(kappa(rows[1:10:2]))
    assert metrics["per_patient"]["n"] == metrics["refusal_rates"]["by_camera"]["B"]["of"] == 5
    assert "trained a given model: 2 (2 of grade 0)" in text
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;A" in page and "_left" not in page
    for options, message in [({"by": "clinic"}, "no table gives"), ({"split": "test"}, "none")]:
        with pytest.raises(LclError, match=message):
            lcl_core.evaluate(parent, photos, labels=labels, **options)


def test_a_test_eye_is_blended_with_its_ungraded_fellow_as_when_grading(adapt, photos, tmp_path):
    tested = [f"{patient}_left.jpg" for patient in range(10, 15)]
    split = {"split": lambda name: "test" if name in tested else "train"}
    result = adapt(table(tmp_path / "t.csv", eyes(range(10)) + tested, **split))
    grader = lcl_core.load_grader(result.folder, precision="fp32", any_camera=True)
    grades = grader.grade([photos / name for name in eyes(range(10, 15))])[::2]
    assert grader.decision.other_eye_weight > 0
    assert [float(predicted(result)[name]["score"]) for name in tested] == pytest.approx(
        [row.score for row in grades], abs=1e-3
    )
    assert json.loads((result.folder / "audit.json").read_text())["left_out"] == []
    assert "patient's other eye" in (result.folder / "grader" / "README.md").read_text()


def test_a_second_batch_passes_over_what_could_not_be_judged(parent, photos, tmp_path):
    chosen = {"chosen_by": lambda _: "lcl select"}
    first = table(tmp_path / "first.csv", [f"{n}_left.jpg" for n in range(13)], **chosen)
    write(first, first.read_text().replace(",0,", ",,"))
    more = lcl_core.select(parent, photos, 2, tmp_path / "next.csv", labels=first, precision="fp32")
    assert [name.split("_")[0] for name in more] == ["13", "14"]
    rows = rows_of(tmp_path / "next.csv")
    assert len(rows) == 15 and all(row["chosen_by"] for row in rows)
    assert {row["image"] for row in rows if not row["grade"]} == {*more, *eyes([0, 5, 10])[::2]}


def test_evaluate_leaves_out_the_split_that_set_the_cut_points(parent, photos, tmp_path):
    model = GraderModel.open(parent).save(tmp_path / "model", {"tuned_on": {"folder": "train"}})
    split = {"split": lambda name: "train" if grade_of(name) < 2 else "test"}
    labels = table(tmp_path / "t.csv", eyes(range(5)), **split)
    given = {"labels": labels, "any_camera": True, "precision": "fp32"}
    metrics = lcl_core.evaluate(model.path, photos, **given)
    assert (metrics["n"], metrics["tuned_on"]["grades"]) == (6, {"0": 2, "1": 2})
    asked = lcl_core.evaluate(model.path, photos, split="train", **given)
    assert (asked["n"], asked["tuned_on_and_counted"]["n"], asked["tuned_on"]["n"]) == (4, 4, 0)
