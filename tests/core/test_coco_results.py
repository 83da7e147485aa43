import json
import logging

import pytest
from pycocotools.coco import COCO
from support import invoke, save_photos, write

import lcl_core
from lcl_core import LclError


@pytest.fixture(scope="module")
def detector(tiny_run):
    return lcl_core.load_detector(tiny_run.folder)


@pytest.fixture
def photos(tmp_path):
    return save_photos(tmp_path / "photos", ["a.jpg", "b.jpg", "unlisted.jpg"])


def coco_file(folder, images, names):
    categories = [{"id": 7 * n, "name": name} for n, name in enumerate(reversed(names))]
    content = {"images": images, "categories": categories, "annotations": []}
    return write(folder / "truth.json", json.dumps(content))


def test_results_have_the_users_ids_and_pixels(detector, tiny_run, photos, tmp_path):
    own = lcl_core.detect(detector, photos)
    halved = {side: own["images"][1][side] / 2 for side in ("width", "height")}
    images = [{"id": 0, "file_name": "val\\B.JPG", **halved}, {"id": 41, "file_name": "a.png"}]
    names = ["ZZ", *(f"{name.upper()}s" for name in detector.classes[1:])]
    truth, out = coco_file(tmp_path, images, names), tmp_path / "results.json"
    options = ["--coco", truth, "--out", out, f"--category={detector.classes[0]}=zz"]
    for _ in range(2):
        assert "unlisted.jpg" in invoke("detect", tiny_run.folder, photos, *options).stderr

    loaded = COCO(truth).loadRes(str(out))
    for ours, theirs, scale in ((1, 41, 1), (2, 0, 0.5)):
        expected = [box for box in own["annotations"] if box["image_id"] == ours]
        assert expected
        for box, result in zip(expected, loaded.imgToAnns[theirs], strict=True):
            assert result["bbox"] == pytest.approx([v * scale for v in box["bbox"]], abs=0.01)
            assert loaded.cats[result["category_id"]]["name"] == names[box["category_id"] - 1]


@pytest.mark.parametrize(
    ("images", "names", "message"),
    [
        ([{"id": 1, "file_name": "z.jpg"}], None, "lists none of the given"),
        ([{"id": 1}], None, r"images\.0\.file_name"),
        ([{"id": 1, "file_name": n} for n in "ab"], None, "two images have one id"),
        ([{"id": 1, "file_name": "a", "width": 10, "height": 90}], None, "10x90 pixels"),
        ([{"id": 1, "file_name": "a"}], ["cat"], "--category CLASS=CATEGORY"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(images, names, message, detector, photos, tmp_path):
    truth = coco_file(tmp_path, images, names or detector.classes)
    with pytest.raises(LclError, match=message):
        lcl_core.coco_results(detector, photos, truth)


def test_results_do_not_replace_the_file_that_they_are_for(tiny_run, photos, tmp_path):
    command = ["detect", tiny_run.folder, photos / "a.jpg", "--out", out := tmp_path / "boxes.json"]
    invoke(*command)
    before = out.read_bytes()
    assert "name one file" in invoke(*command, "--coco", out, fails=True).stderr
    assert out.read_bytes() == before


def test_an_unreadable_photograph_is_named(detector, photos, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("lcl"), "propagate", True)
    truth = coco_file(tmp_path, [{"id": 1, "file_name": "a.jpg"}], detector.classes)
    assert lcl_core.coco_results(detector, write(photos / "a.jpg", ""), truth) == []
    assert "count as missed: a.jpg (unreadable)" in caplog.text
