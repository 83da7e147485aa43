import json
import shutil

import numpy as np
import onnxruntime
import pytest
import timm
import torch
import torchvision
from PIL import Image, ImageDraw
from support import NO_PRETRAINING, fundus, rows_of, save_photos, write

import lcl_core
from lcl_core import Grade, LclError
from lcl_core.imaging.picture import prepare_picture


@pytest.fixture(scope="module")
def grader(demo_run):
    return lcl_core.load_grader(demo_run.folder / "grader")


def test_grading_the_originals_gives_the_runs_kappa(grader, demo_run, tmp_path):
    test = [row for row in rows_of(demo_run.folder / "splits.csv") if row["split"] == "test"]
    truth = write(
        tmp_path / "truth.csv",
        "image,grade\n" + "".join(f"{r['image']},{r['grade']}\n" for r in test),
    )
    lcl_core.write_grades(grader.grade([row["image"] for row in test]), tmp_path / "grades.csv")
    result = lcl_core.score(truth, tmp_path / "grades.csv")
    assert result["kappa"] == demo_run.metrics["kappa"]
    assert result["seen_in_training"] == 0
    assert result["screening"]["brier"] == pytest.approx(
        demo_run.metrics["screening"]["brier"], abs=1e-3
    )


def test_training_pictures_are_recognised(grader, demo_run):
    row = next(row for row in rows_of(demo_run.folder / "splits.csv") if row["split"] == "train")
    assert grader.grade(row["image"])[0].seen_in_training


def test_paths_arrays_and_images_grade_alike(grader, tmp_path):
    image = fundus()
    image.save(tmp_path / "a.png")
    results = grader.grade([tmp_path / "a.png", np.asarray(image), np.asarray(image) / 255, image])
    assert [row.score for row in results] == pytest.approx([results[0].score] * 4, abs=0.02)


def test_every_input_gets_a_row_and_a_bad_one_gets_no_grade(grader, tmp_path):
    fundus().save(tmp_path / "a.png")
    write(tmp_path / "b.jpg", "broken")
    Image.new("RGB", (200, 200)).save(tmp_path / "c.jpg")
    results = grader.grade(tmp_path)
    assert [(r.image, r.status, r.grade is None) for r in results] == [
        ("a.png", "ok", False),
        ("b.jpg", "unreadable", True),
        ("c.jpg", "blank", True),
    ]


def test_a_patient_with_an_unusable_eye_is_marked_for_review():
    rows = [
        Grade("1l", 0, 0.1, patient="1", eye="left"),
        Grade("1r", 3, 2.9, patient="1", eye="right"),
        Grade("2l", 0, 0.2, refer=False, patient="2", eye="left"),
        Grade("2r", status="blank", patient="2", eye="right"),
        Grade("3l", 1, 1.0, patient="3", eye="left"),
        Grade("3l again", status="blank", patient="3", eye="left"),
        Grade("3r", 0, 0.0, patient="3", eye="right"),
    ]
    patients = lcl_core.worst_of(rows, "patient")
    assert [(r.grade, r.status, r.refer) for r in patients] == [
        (3, "ok", None),
        (None, "review", None),
        (1, "ok", None),
    ]
    assert [r.grade for r in lcl_core.worst_of(rows, "eye")] == [0, 3, 0, None, 1, 0]


@pytest.mark.parametrize(
    ("names", "patients"),
    [
        (["a/10_left", "a/10_right", "b/10_left", "b/10_right"], 2),
        (["a/10_left", "a/11_left", "b/10_left", "b/11_right"], 4),
        (["left/10_left", "right/10_right"], 1),
        (["a/10_left", "a/10-OS", "a/10_right"], 1),
    ],
)
def test_folders_that_reuse_names_hold_different_patients(names, patients, grader, tmp_path):
    save_photos(tmp_path, [f"{name}.png" for name in names])
    for given in (tmp_path, sorted(tmp_path.iterdir())):
        assert len(lcl_core.worst_of(grader.grade(given), "patient")) == patients


@pytest.mark.parametrize("place", [(420, 200), (330, 440), (500, 380)])
def test_the_heat_map_peaks_on_the_lesion_in_original_pixels(grader, place):
    image = Image.new("RGB", (900, 640))
    image.paste(fundus(3, lesions=0, height=480), (100, 80))
    ImageDraw.Draw(image).circle(place, 12, fill=(255, 240, 130))
    heat = grader.heat_map(image)
    assert heat.shape == (640, 900)
    assert np.hypot(*np.subtract(np.unravel_index(heat.argmax(), heat.shape)[::-1], place)) < 14


def test_an_encoder_is_refused_as_a_grader(demo_run):
    with pytest.raises(LclError, match="no trained head"):
        lcl_core.load_grader(demo_run.folder / "encoder")


def test_damaged_weights_are_refused(demo_run, tmp_path):
    folder = shutil.copytree(demo_run.folder / "grader", tmp_path / "grader")
    shutil.copy(demo_run.folder / "encoder" / "weights.safetensors", folder)
    with pytest.raises(LclError, match=r"weights\.safetensors: is missing, damaged"):
        lcl_core.load_grader(folder)


def test_a_grader_file_of_the_authors_scores_as_torchvision_does(tmp_path):
    torch.manual_seed(0)
    network = torchvision.models.resnet50(num_classes=1, zero_init_residual=True).eval()
    torch.save(network.state_dict(), tmp_path / "grader.pt")
    grader = lcl_core.load_grader(tmp_path / "grader.pt", precision="fp32")
    pixels = torch.tensor(prepare_picture(fundus(), grader.preprocessing).pixels) / 255
    inputs = (pixels - torch.tensor([0.4258, 0.2974, 0.2129])) / torch.tensor(
        [0.2767, 0.2024, 0.1686]
    )
    expected = network(inputs.permute(2, 0, 1)[None]).item()
    assert grader.grade(fundus())[0].score == pytest.approx(expected, abs=1e-4)
    assert (grader.preprocessing.size, grader.preprocessing.fit) == (512, "stretch")


def test_embeddings_keep_a_row_for_a_bad_photograph(demo_run, tmp_path):
    embeddings = lcl_core.embed(demo_run.folder / "encoder", [fundus(), np.zeros((99, 99, 3))])
    for _ in range(2):
        embeddings.save(tmp_path / "features.npz")
    stored = np.load(tmp_path / "features.npz")
    assert stored["status"].tolist() == ["ok", "blank"]
    assert np.isfinite(stored["features"]).all(axis=1).tolist() == [True, False]


@pytest.mark.parametrize("evaluator", ["linear", "kernel", "knn"])
def test_the_onnx_export_gives_our_scores(evaluator, drawn, tmp_path):
    settings = NO_PRETRAINING | {"evaluator": evaluator, "grader.mirror": evaluator == "knn"}
    lcl_core.run(
        "demo", tmp_path / "run", data=drawn / "graded", settings=settings, until="evaluate"
    )
    lcl_core.export(tmp_path / "run", "onnx", tmp_path / "grader.onnx")
    grader, images = (
        lcl_core.load_grader(tmp_path / "run", precision="fp32"),
        [fundus(n, 5 * n) for n in range(3)],
    )
    pixels = np.stack([prepare_picture(image, grader.preprocessing).pixels for image in images])

    session = onnxruntime.InferenceSession(tmp_path / "grader.onnx")
    (scores,) = session.run(None, {"image": pixels.transpose(0, 3, 1, 2) / np.float32(255)})

    assert scores == pytest.approx([row.score for row in grader.grade(images)], abs=1e-3)
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["cuts"]) == grader.decision.cuts
    assert json.loads(metadata["preprocessing"])["size"] == 64
    assert b"lcl_core/" not in (tmp_path / "grader.onnx").read_bytes()


def test_state_dict_exports_load_strictly_apart_from_the_head(drawn, demo_run, tmp_path):
    settings = NO_PRETRAINING | {"encoder.architecture": "resnet18"}
    lcl_core.run(
        "demo", tmp_path / "run", data=drawn / "graded", settings=settings, until="pretrain"
    )
    lcl_core.export(tmp_path / "run", "torchvision", tmp_path / "tv.pt")
    result = torchvision.models.resnet18().load_state_dict(
        torch.load(tmp_path / "tv.pt"), strict=False
    )
    assert (result.missing_keys, result.unexpected_keys) == (["fc.weight", "fc.bias"], [])

    with pytest.raises(LclError, match="--format timm"):
        lcl_core.export(demo_run.folder, "torchvision", tmp_path / "timm.pt")
    lcl_core.export(demo_run.folder, "timm", tmp_path / "timm.pt")
    timm.create_model("resnet10t", num_classes=0).load_state_dict(torch.load(tmp_path / "timm.pt"))
