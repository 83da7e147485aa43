import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file
from scipy.sparse.csgraph import connected_components
from support import fake_item, rows_of, save_photos, write

import lcl_core
from lcl_core import LclError
from lcl_core.config.loading import load_config
from lcl_core.data.gate import Gate
from lcl_core.data.groups import picture_groups
from lcl_core.data.seen import Seen
from lcl_core.data.site_key import VARIABLE
from lcl_core.files import digest
from lcl_core.models.folder import open_model
from lcl_core.pipeline.cache import StageCache
from lcl_core.pipeline.context import Context
from lcl_core.pipeline.gathering import Gathered
from lcl_core.pipeline.labels import choose_labels, graded_examples
from lcl_core.pipeline.mining import pool_items
from lcl_core.pipeline.roles import assign_roles
from lcl_core.training.runtime import Runtime

PHOTO = st.builds(
    fake_item,
    st.integers(0, 60),
    st.sampled_from([None, 0, 0, 2, 4]),
    st.none() | st.integers(0, 40).map(str),
    st.sampled_from([None, None, "train", "val", "test"]),
)
SETTINGS = [
    {},
    {"data.folds": 3},
    {"data.folds": 3, "data.pretrain_on_folds": True},
    {"lesions.score_on": "validation", "data.label_fraction": 0.5},
]


# Shrinking a cohort takes minutes.
@settings(max_examples=150, phases=[Phase.generate])
@given(
    st.lists(PHOTO, min_size=10, max_size=30),
    *[st.lists(PHOTO, max_size=most) for most in (6, 8, 3)],
    st.sampled_from(SETTINGS),
)
def test_nobody_who_is_tested_trains_anything(main, added, marked, ancestors, changes):
    lesions = {"path": "marks", "healthy": True, "self_training": True}
    config = load_config("demo", {"lesions": lesions} | changes)
    items = [i.changed(path=Path(str(n))) for n, i in enumerate(main + added + marked)]
    ends = np.cumsum([0, len(main), len(added), len(marked)]).tolist()
    gathered = Gathered(items, *map(slice, ends, ends[1:]), picture_groups(items), [], [], [])
    cache, seen = StageCache(Path("unused"), Runtime(), dry=True), Seen.of(ancestors)
    cohort = assign_roles(config, gathered, seen, seen, True, cache)

    def linked(a, b):
        return a.facts == b.facts or bool(a.photo.patient and a.photo.patient == b.photo.patient)

    person = connected_components(np.array([[linked(a, b) for a in items] for b in items]))[1]

    def who(some):
        return {person[int(each.photo.path.name)] for each in some}

    labelled = choose_labels(config, cohort)
    healthy, diseased = graded_examples(config, cohort, labelled)
    pool = pool_items(Context(config, cohort, cache, Runtime()), None, with_marked=False)
    for_detector = cohort.marked_for("train") + healthy + diseased
    inherited = who(i for i in items if any(linked(i, each) for each in ancestors))
    tested = who(cohort.graded("test"))
    never = who(i for i in items[: ends[2]] if i.photo.split == "test")
    never |= who(i for i in items[gathered.added] if i.photo.split == "val")

    assert not (tested | never) & who(labelled) and not tested & inherited
    assert not never & who(pool + for_detector)
    assert config.data.pretrain_on_folds or not tested & who(pool + for_detector)
    assert not who(cohort.marked_for("test")) & (who(for_detector) | inherited)
    assert not who(cohort.graded("val")) & who(cohort.graded("train"))
    cohort.gates.grader.require("grader", labelled, seen)
    cohort.gates.upstream.require("encoder", pool + for_detector, seen)
    cohort.gates.detector.require("detector", for_detector, seen)


def test_the_gate_refuses_test_patients_strangers_and_ancestors():
    tested, kin, free = fake_item(1, patient="a"), fake_item(2, patient="a"), fake_item(3)
    gate = Gate.around([tested, kin, free], np.array([0, 0, 2]), np.array([True, False, False]))
    assert gate.admits([tested, kin, free, fake_item(4)]).tolist() == [False, False, True, False]
    for items, ancestors in (([kin], []), ([free], [kin])):
        with pytest.raises(LclError, match="would learn from pictures or patients of a test set"):
            gate.require("head", items, Seen.of(ancestors))


def names(run, split):
    return {Path(r["image"]).name for r in rows_of(run / "splits.csv") if r["split"] == split}


def split_labels(small, path, test):
    rows = rows_of(small.graded / "labels.csv")
    lines = (f"{r['image']},{r['grade']},{'test' if r['image'] in test else 'train'}" for r in rows)
    return write(path, "\n".join(["image,grade,split", *lines]))


def test_a_folder_for_pretraining_may_hold_the_patients_of_a_known_set(small, tmp_path):
    more = save_photos(tmp_path / "more", ["007_right.jpg", "99_left.jpg"], first_seed=50)
    labels = split_labels(small, tmp_path / "labels.csv", {"7_left.jpg", "7_right.jpg"})
    lcl_core.prepare(small.graded, tmp_path / "data", size=32, labels=labels)
    index = tmp_path / "data" / "prepared.json"
    index.write_text(index.read_text().replace('"reader": "folder"', '"reader": "eyepacs"'))
    for cohort, left_out in ((None, {"leak": 1}), ("clinic", {})):
        changes = {"data.pretrain": [{"path": more, "cohort": cohort}]}
        result = small.run(tmp_path / "run", changes, data=tmp_path / "data", until="prepare")
        assert result.metrics["left_out"] == left_out


def test_marks_beside_a_reused_detector_bring_no_test_picture_into_pretraining(small, tmp_path):
    marked = shutil.copytree(small.marked, tmp_path / "marked")
    tested = small.graded / min(names(small.finished, "test"))
    shutil.copy(tested, marked / "marked-0.jpg")
    result = small.run(tmp_path / "run", lesions=marked, detector=small.finished)
    assert result.metrics["left_out"] == {"detector_leak": 1}
    assert not lcl_core.load_grader(result.folder).grade(tested)[0].seen_in_training


@pytest.mark.parametrize("name", ["encoder.pt", "encoder.safetensors"])
def test_an_export_loads_in_timm_and_brings_its_record_back(name, small, tmp_path):
    first = small.plain(tmp_path / "first", {"encoder.mean": [0.1, 0.2, 0.3]}).folder
    lcl_core.export(first, "timm", path := tmp_path / name)
    weights = torch.load(path, weights_only=True) if name.endswith(".pt") else load_file(path)
    timm.create_model("test_resnet", num_classes=0).load_state_dict(weights, strict=True)

    unseen, seen = names(first, "test"), names(first, "val")
    labels = split_labels(small, tmp_path / "labels.csv", unseen | seen)
    ways = ({"encoder": path}, {"settings": {"encoder.weights": path}})
    result = small.plain(tmp_path / "second", labels=labels, **ways[name.endswith(".pt")])
    assert names(result.folder, "test") == unseen
    assert result.metrics["seen_by_model"]["n"] == len(seen) > 0
    encoder = open_model(result.folder, "encoder")
    assert encoder["encoder"]["mean"] == [0.1, 0.2, 0.3]
    assert len(encoder.seen().fingerprints) == 16 - len(unseen)


def test_a_tissue_detector_inherits_the_record_of_its_encoder(small, tmp_path):
    model = {"name": "encoder", "folder": small.finished / "encoder", "size": 16}
    detector = {"name": "tissue", "model": model, "size": 96, "patch_size": 5, "per_class": 8}
    detector |= {"least_area": 0, "stride": 24}
    changes = {"detector": detector, "data.seed": 3}
    result = small.run(tmp_path / "run", changes, until="detector")
    assert names(result.folder, "test") <= names(small.finished, "test")
    assert result.metrics["left_out"] == {"seen_by_detector": 1}
    inherited = open_model(small.finished, "encoder").seen()
    record = open_model(result.folder, "detector").seen()
    assert np.array_equal(record.fingerprints, inherited.fingerprints)
    assert str(small.finished) not in (result.folder / "detector" / "model.json").read_text()


def test_ids_that_are_added_later_reach_the_records(small, tmp_path):
    data, rows = tmp_path / "data", []
    data.mkdir()
    for letter, row in zip("abcdefghijklmnop", rows_of(small.graded / "labels.csv"), strict=True):
        shutil.copy(small.graded / row["image"], data / f"{letter * 3}.jpg")
        rows.append(f"{letter * 3},{row['grade']},{'test' if letter > 'l' else 'train'},p{letter}")
    anonymous = write(tmp_path / "a.csv", "\n".join(["image,grade,split,note", *rows]))
    known = write(tmp_path / "b.csv", "\n".join(["image,grade,split,patient", *rows]))
    later = [replace(fake_item(1, patient=name), cohort="folder") for name in ("pa", "pp")]

    def knows(run):
        return open_model(run, "encoder").seen().covers(later).tolist()

    first = small.run(tmp_path / "first", data=data, labels=anonymous).folder
    assert knows(first) == [False, False]
    second = small.plain(tmp_path / "second", data=data, labels=known, encoder=first).folder
    small.run(first, data=data, labels=known)
    assert knows(second) == knows(first) == [True, False]


def test_stored_patients_need_the_sites_key_and_pictures_do_not(tmp_path, monkeypatch, caplog):
    trained, asked = fake_item(1, patient="7"), [fake_item(1), fake_item(2, patient="7")]
    here = Seen(**Seen.of([trained]).arrays())
    assert here.covers(asked).tolist() == [True, True]

    monkeypatch.setenv(VARIABLE, str(tmp_path / "other.key"))
    assert here.covers(asked).tolist() == [True, False]
    assert "sealed with another key" in caplog.text and not any(tmp_path.iterdir())
    there = Seen(**Seen.of([trained]).arrays())
    assert not {*here.sealed.flat} & {*there.sealed.flat, *Seen.of([trained]).patients}
    assert (tmp_path / "other.key").stat().st_mode & 0o077 == 0


def test_a_version_1_record_keeps_its_patients_through_a_later_model():
    old = Seen(Seen.of().fingerprints, np.array([int(digest("test/007"), 16)], np.uint64))
    asked = [fake_item(1, patient="7"), fake_item(2, patient="70")]
    for record in (old, Seen(**old.arrays())):
        assert record.covers(asked).tolist() == [True, False]
    assert "patients" not in old.arrays()
