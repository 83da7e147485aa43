import shutil

import numpy as np
import pytest
from PIL import Image
from support import NO_PRETRAINING, TINY, rows_of, save_photos, without, write

import lcl_core
from lcl_core import LclError, registry
from lcl_core.models.folder import open_model
from lcl_core.pipeline.shapes import decode_shape, encode_shape, within

GRADED = without(TINY, "detector") | {
    "preprocessing.size": 48,
    "detector": "annotations",
    "lesions.healthy": True,
    "lesions.self_training": True,
}


@pytest.fixture
def handed(monkeypatch):
    """What the detector is given, by file name, once it passes for one that self-trains."""
    plugin, examples = registry.load("detectors", "annotations"), {}
    fit = plugin.fit

    def spy(self, given, classes, job):
        examples.clear()
        examples.update({each.item.photo.path.stem: each for each in given})
        assert len(examples) == len(given)
        return fit(self, given, classes, job)

    monkeypatch.setattr(plugin, "fit", spy)
    monkeypatch.setattr(plugin, "generalises", True)
    monkeypatch.setattr(plugin, "self_trains", True)
    return examples


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    """`g0` is marked for training and `g5` for testing; `g10` is `g5`'s other eye."""
    root = tmp_path_factory.mktemp("sets")
    data = save_photos(root / "data", [f"g{n}.png" for n in range(20)], first_seed=300)
    rows = [
        f"g{n},{n % 5},{5 if n == 10 else n},{'test' if n >= 15 else 'train'}" for n in range(20)
    ]
    write(data / "labels.csv", "\n".join(["image,grade,patient,split", *rows]))
    for split, name in (("train", "g0"), ("test", "g5")):
        for part in ("images", "masks/spot"):
            (root / "marks" / split / part).mkdir(parents=True)
        shutil.copy(data / f"{name}.png", root / "marks" / split / "images" / f"m{name}.png")
        mask = np.zeros(Image.open(data / f"{name}.png").size[::-1], np.uint8)
        mask[90:94, 100:103] = np.tri(4, 3) * 255
        Image.fromarray(mask).save(root / "marks" / split / "masks/spot" / f"m{name}.png")
    return {"data": data, "lesions": root / "marks"}


def known(examples, kind):
    return {name for name, each in examples.items() if each.known == kind}


def test_a_detector_gets_shapes_and_the_graded_eyes_that_leak_nothing(sets, handed, tmp_path):
    labels = (sets["data"] / "labels.csv").read_text().replace("g1,1", "g1,0")
    labels = write(tmp_path / "labels.csv", labels)
    run = tmp_path / "run"
    result = lcl_core.run("demo", run, **sets, labels=labels, settings=GRADED, until="detector")

    assert next(iter(handed)) == "mg0"
    assert np.array_equal(handed["mg0"].shapes, [np.tri(4, 3)])
    assert known(handed, "healthy") == {"g1"}
    assert known(handed, "diseased") == {f"g{n}" for n in range(15) if n % 5 >= 2}
    assert {each.item.pixels().shape for each in handed.values()} == {(64, 64, 3)}
    assert result.metrics["detector"]["grades_read"] == 10
    assert result.metrics["detector"]["healthy_eyes"] == {"n": 1, "clear": 1, "share_clear": 1}
    record = open_model(run, "detector").seen()
    assert record.covers([each.item for each in handed.values()]).all()


@pytest.mark.parametrize(
    "budget", [{"data.label_fraction": 0.4}, {"data.folds": 2, "data.pretrain_on_folds": True}]
)
def test_a_detector_reads_only_the_grades_that_the_grader_may(budget, sets, handed, tmp_path):
    lcl_core.run("demo", tmp_path, **sets, settings=GRADED | budget, until="detector")
    read = known(handed, "healthy") | known(handed, "diseased")
    settings = NO_PRETRAINING | budget
    lcl_core.run("demo", tmp_path / "b", data=sets["data"], settings=settings, until="evaluate")
    rows = rows_of(tmp_path / "b" / "splits.csv")
    allowed = {r["image"].rpartition("/")[2][:-4] for r in rows if r["label_used"] == "1"}
    assert read == {name for name in allowed if int(name[1:]) % 5 >= 2} != set()


def test_self_training_is_refused_for_a_detector_that_cannot(sets, tmp_path):
    with pytest.raises(LclError, match="'annotations' cannot learn from eyes that have no marks"):
        lcl_core.run("demo", tmp_path, **sets, settings=GRADED)
    assert not (tmp_path / "stages").exists()


def test_more_graded_sets_train_without_their_held_out_patients(sets, tmp_path):
    more = save_photos(tmp_path / "more", [f"x{n}.png" for n in range(5)], first_seed=400)
    shutil.copy(sets["data"] / "g3.png", more / "x5.png")
    shutil.copy(sets["data"] / "g19.png", more / "x6.png")
    rows = "x0,0,a,train x1,4,b, x2,1,c,val x3,1,c,train x4,2,d,test x5,3,e,test x6,4,f,train"
    write(more / "labels.csv", "\n".join(["image,grade,patient,split", *rows.split()]))
    settings = NO_PRETRAINING | {"data.train": [str(more)]}
    run = lcl_core.run(
        "demo", tmp_path / "run", data=sets["data"], settings=settings, until="evaluate"
    )
    rows = rows_of(run.folder / "splits.csv")
    used = {row["image"].rpartition("/")[2][:-4] for row in rows if row["label_used"] == "1"}
    assert used == {f"g{n}" for n in range(15)} - {"g3"} | {"x0", "x1"}
    assert (run.metrics["n"], run.metrics["left_out"]) == (5, {"leak": 1, "held_out": 5})


def test_a_shape_is_kept_exactly_and_clipped_with_its_box():
    shape = np.random.default_rng(0).random((5, 10)) < 0.5
    assert np.array_equal(decode_shape(encode_shape(shape)), shape)
    box, clipped = np.array([-4.0, 0, 16, 10]), np.array([0.0, 0, 16, 6])
    assert np.array_equal(within(shape, box, clipped), shape[:3, 2:])
