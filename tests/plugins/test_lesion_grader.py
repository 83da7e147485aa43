import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter
from scipy.optimize import lsq_linear
from scipy.special import expit, logit
from support import fundus, invoke, rows_of, write

import lcl_core
from lcl_core import Grade, LclError
from lcl_core.data.findings import measures
from lcl_core.data.synthetic import LESIONS, draw_fundus
from lcl_core.interfaces.evaluators import Labelled
from lcl_plugins.evaluators.lesions import Lesions, rising_ridge
from lcl_plugins.evaluators.ridge import spreads

SMALL = {
    "preprocessing.size": 128,
    "detector": {"pretrained": False, "size": 128, "tile": 32, "steps": 130, "lr": 0.02},
    "detector.warmup_steps": 5,
    "hardware.precision": "fp32",
}


@pytest.fixture(scope="module")
def run(drawn, tmp_path_factory):
    out = tmp_path_factory.mktemp("lesions") / "run"
    return lcl_core.run(
        "lesions", out, data=drawn / "graded", lesions=drawn / "marked", settings=SMALL
    )


@pytest.fixture(scope="module")
def grader(run):
    return lcl_core.load_grader(run.folder, precision="fp32")


def test_the_preset_learns_lesions_and_grades_by_them_with_no_encoder(run):
    assert run.metrics["kappa"] > 0.8
    assert run.metrics["detector"]["ap50"] > 0.5
    assert run.metrics["detector"]["grades_read"] > 0
    assert not {"start", "embed", "pretrain", "mine"} & {step.stage for step in run.plan}
    with pytest.raises(LclError, match="lesions alone"):
        lcl_core.embed(run.folder / "grader", fundus())


def test_grading_the_originals_gives_the_runs_scores(run, grader):
    rows = rows_of(run.folder / "predictions.csv")
    scores = [row.any_score for row in grader.grade([row["image"] for row in rows])]
    assert scores == pytest.approx([float(row["score"]) for row in rows], abs=1e-3)


def test_the_table_counts_lesions_and_the_report_outlines_them(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drawing = draw_fundus(np.random.default_rng(3), lesions=5)
    drawing.image.save("eye.jpg", quality=92)
    for _ in range(2):
        invoke("grade", run.folder, "eye.jpg", "--report", "page.html", "--any-camera")
    (row,) = rows_of("predicted.csv")
    for name in LESIONS:
        boxes = np.reshape([m.box for m in drawing.marks if m.lesion == name], (-1, 2, 2))
        assert abs(int(row[f"{name}_count"]) - len(boxes)) <= 1
        share = 100 * np.diff(boxes, axis=1).prod(axis=2).sum() / 180**2
        assert share / 2 <= float(row[f"{name}_area"]) <= share * 2.5
    assert '<path stroke="' in (tmp_path / "page.html").read_text()


def test_detect_writes_masks_in_original_pixels(run, tmp_path):
    drawing = draw_fundus(np.random.default_rng(5), lesions=8, height=500)
    drawing.image.save(tmp_path / "a.png")
    arguments = [
        "--out",
        tmp_path / "b.json",
        "--masks",
        tmp_path / "m",
        "--overlays",
        tmp_path / "o",
    ]
    invoke("detect", run.folder / "grader", tmp_path / "a.png", *arguments)
    files = json.loads((tmp_path / "b.json").read_text())["images"][0]["masks"]
    masks = {name: np.asarray(Image.open(tmp_path / "m" / files[name])) for name in LESIONS}
    centres = [
        (m.lesion, np.reshape(m.box, (2, 2)).mean(axis=0).astype(int)) for m in drawing.marks
    ]
    assert sum(masks[name][y, x] for name, (x, y) in centres) >= 7
    assert all(each.shape == (500, 625) and each.mean() < 0.04 for each in masks.values())


def test_a_box_detector_gives_no_masks_but_feeds_a_grader_beside_an_encoder(
    tiny_run, drawn, tmp_path
):
    with pytest.raises(LclError, match="only boxes"):
        lcl_core.detect(lcl_core.load_detector(tiny_run.folder), fundus(), masks=tmp_path / "m")
    settings = {
        "preprocessing.size": 64,
        "encoder": {"architecture": "resnet10t", "pretrained": False},
        "evaluator.encoder": True,
        "hardware.precision": "fp32",
    }
    data, out = drawn / "graded", tmp_path / "run"
    lcl_core.run(
        "lesions", out, data=data, detector=tiny_run.folder, settings=settings, until="evaluate"
    )
    row = rows_of(out / "predictions.csv")[0]
    both = lcl_core.load_grader(out, precision="fp32")
    assert both.grade(row["image"])[0].any_score == pytest.approx(float(row["score"]), abs=1e-3)
    assert both.heat_map(row["image"]).shape == (192, 240)


def test_a_retina_that_cannot_be_judged_is_never_cleared(grader):
    def ruined(image):
        return image.filter(ImageFilter.GaussianBlur(12)).point(lambda level: level // 6)

    good, poor = grader.grade([fundus(1, 0), ruined(fundus(1, 0))])
    assert poor.quality < good.quality
    assert (poor.status, poor.grade, poor.score, poor.refer) == ("ungradable", None, None, None)
    assert poor.provisional_grade == 0


def test_another_cameras_eyes_go_to_review_and_its_diseased_ones_are_referred(run, grader):
    tinted = [np.asarray(fundus(2, n)) * np.array([1, 0.75, 0.2]) / 255 for n in (0, 24)]
    healthy, diseased = grader.grade(tinted)
    assert (healthy.status, healthy.grade, healthy.refer) == ("unfamiliar", None, None)
    assert (diseased.status, diseased.grade, diseased.refer) == ("unfamiliar", None, True)
    assert grader.grade([tinted[0], fundus()])[0] == healthy
    assert "held-out photographs" in grader.decision.screening.measured_on
    (trusted,) = lcl_core.load_grader(run.folder, "cpu", "fp32", any_camera=True).grade(tinted[0])
    assert (trusted.status, trusted.grade) == ("ok", healthy.provisional_grade)


def test_a_poor_photograph_with_disease_refers_its_patient():
    rows = [Grade(eye, 0, 0.1, refer=False, patient="1", eye=eye) for eye in ("left", "right")]
    rows.append(Grade("again", status="ungradable", refer=True, patient="1", eye="left"))
    (patient,) = lcl_core.worst_of(rows, "patient")
    assert (patient.status, patient.refer) == ("review", True)


def test_score_gives_its_metrics_with_and_without_the_refused(tmp_path):
    rows = [Grade(f"{n}", n, float(n), "ok", "", n / 5, n > 1) for n in range(5)]
    guess = {"provisional_grade": 0, "provisional_score": 0.1, "provisional_probability": 0.1}
    lcl_core.write_grades([*rows, Grade("5", status="ungradable", **guess)], tmp_path / "p.csv")
    truth = write(tmp_path / "t.csv", "image,grade\n0,0\n1,1\n2,2\n3,3\n4,4\n5,4\n")
    metrics = lcl_core.score(truth, tmp_path / "p.csv")
    assert (metrics["n"], metrics["kappa"], metrics["refused"]["grades"]) == (5, 1, {"4": 1})
    whole = metrics["with_refused"]
    assert (whole["n"], whole["screening"]["sensitivity"]) == (6, 0.75)
    assert whole["highest_grade"] == {"n": 2, "recall": 0.5, "referred": 0.5}


def random_maps(rng):
    return (rng.random((3, 96, 96)) ** rng.uniform(20, 20000, (3, 1, 1))).astype(np.float32)


@given(st.integers(0, 9999))
def test_more_lesions_never_lower_the_score_whatever_the_labels(seed):
    rng, rows = np.random.default_rng(seed), np.arange(10)
    features = np.stack([measures(random_maps(rng)) for _ in rows])
    classes = ["Haemorrhages", "scar", "exudate"]
    data = Labelled([], rng.integers(5, size=10), rows, rows > 6, features, None, classes)
    head = Lesions().head(Lesions(penalty=0.01).fit(data, None).head)
    before = random_maps(rng)
    after = np.maximum(before, random_maps(rng))
    scores = head(torch.tensor(np.stack([measures(before), measures(after)])))
    assert scores[1] >= scores[0] - 1e-5


@pytest.mark.parametrize(("form", "unit", "gate"), [({}, 1, 1), ({"unit": 0.5, "gate": 0}, 0.5, 0)])
def test_a_stored_head_keeps_the_form_that_it_was_fitted_in(form, unit, gate):
    stored = form | {"required": [True, False], "lesions.bias": [0.0]}
    stored["lesions.weight"] = [[1.0] * 12]
    head = Lesions().head({name: torch.tensor(each) for name, each in stored.items()})
    red, bright = np.log1p(np.arange(1, 9).reshape(2, 4) / unit)
    expected = 2 * red.sum() + np.sqrt(bright * red[gate]).sum()
    assert head(torch.arange(1.0, 9)[None]).item() == pytest.approx(expected)


def test_measures_are_soft_counts_of_grid_squares_and_a_soft_area():
    maps = np.zeros((1, 128, 128), np.float32)
    maps[0, 10:12, 10:14], maps[0, 50, 50] = 0.95, 0.4
    counts = [expit(2 * (logit([0.95, 0.95, 0.4]) - level)).sum() for level in (0, 2, 4)]
    area = expit(2 * logit([0.95] * 8 + [0.4])).sum() / 128**2 / 7e-5
    assert measures(maps) == pytest.approx([*counts, area], rel=1e-4)


def test_the_weights_are_a_bounded_ridge_rescaled_by_least_squares():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 4)).astype(np.float32)
    y = (x @ [1, -1, 0.5, 0] + rng.normal(size=60)).round()
    z = np.vstack([(x - x.mean(axis=0)) / spreads(x), np.sqrt(120) * np.eye(4)])
    shrunk = lsq_linear(z, np.r_[y - y.mean(), np.zeros(4)], (0, np.inf), "bvls").x / spreads(x)
    slope, intercept = np.polyfit(x @ shrunk, y, 1)
    weights, bias = rising_ridge(x, y, 2.0)
    assert [*weights, bias] == pytest.approx([*(shrunk * slope), intercept], abs=1e-4)
    assert weights[1] == 0


def test_one_picture_filed_as_both_eyes_clears_nobody(grader, tmp_path):
    for name, seed in {
        "1_left.png": 1,
        "1_right.jpg": 1,
        "2_left.png": 2,
        "2_right.png": 3,
    }.items():
        fundus(seed, lesions=0).save(tmp_path / name, quality=92)
    patients = lcl_core.worst_of(grader.grade(tmp_path), "patient")
    assert [(each.status, each.refer) for each in patients] == [("review", None), ("ok", False)]
