import json
import logging
import shutil
import socket

import pytest
from support import ROOT, invoke, lifelike_fundus, rows_of, save_photos

import lcl_core
from lcl_core.models.folder import open_model

HOME = ROOT / "plugins" / "builtin"
CLASSES = ["haemorrhage", "hard_exudate", "microaneurysm", "soft_exudate"]


@pytest.fixture
def photos(tmp_path, monkeypatch):
    """With no way to open a connection."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket.socket, "connect", None, raising=False)
    (tmp_path / "photos").mkdir()
    for name, lesions in {"1_left.png": 0, "1_right.png": 25}.items():
        lifelike_fundus(4, lesions).save(tmp_path / "photos" / name)
    return tmp_path / "photos"


def test_it_is_small_and_says_what_trained_it():
    assert sum(file.stat().st_size for file in HOME.glob("*.*")) < 12e6
    model = open_model(HOME, "grader")
    assert len(model.seen().fingerprints) > 1500
    assert model["detector"]["classes"] == CLASSES
    assert model["decision"]["oedema"]["exudate"] == "hard_exudate"
    assert lcl_core.load_grader("builtin", "cpu").settings["precision"] == "int8"
    assert "ODIR" in model["decision"]["screening"]["measured_on"]
    assert "CC BY-SA 4.0" in (HOME / "README.md").read_text()


def test_it_grades_and_detects_by_name_offline(photos):
    invoke("grade", "builtin", "photos", "--report", "grades.html", "--any-camera")
    healthy, diseased = rows_of("predicted.csv")
    assert float(diseased["score"]) > float(healthy["score"]) + 1
    assert diseased["refer"] == "True"
    assert int(diseased["haemorrhage_count"]) > int(healthy["haemorrhage_count"])

    invoke("detect", "builtin", "photos")
    coco = json.loads((photos.parent / "boxes.json").read_text())
    assert [each["name"] for each in coco["categories"]] == CLASSES
    assert sum(each["image_id"] == 2 for each in coco["annotations"]) >= 10


def test_a_model_of_the_users_own_with_that_name_comes_first(photos, tiny_run):
    (photos.parent / "builtin").mkdir()
    assert lcl_core.load_grader("builtin").detector.classes == CLASSES
    shutil.copytree(tiny_run.folder / "grader", photos.parent / "builtin" / "grader")
    assert lcl_core.load_grader("builtin").detector is None


def test_a_preset_mines_with_it_when_there_are_no_marks_and_says_so(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("lcl"), "propagate", True)
    data = save_photos(tmp_path / "data", ["a.png", "b.png"])
    result = lcl_core.run("quick", tmp_path / "run", data=data, until="mine")
    assert "the detector 'builtin' finds them" in caplog.text
    assert result.metrics["mining"]["lesions"] > 0
    published = open_model(tmp_path / "run", "detector")
    assert len(published.seen().fingerprints) == len(open_model(HOME, "grader").seen().fingerprints)
