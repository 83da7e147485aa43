import json
import shutil

import numpy as np
import pytest
from support import NO_PRETRAINING, rows_of, save_photos, write

import lcl_core
from lcl_core import LclError
from lcl_core.data import store
from lcl_core.imaging.picture import Preprocessing, prepare_picture


def test_the_store_is_a_numpy_file_and_a_bad_photograph_costs_only_itself(tmp_path):
    data = save_photos(tmp_path / "data", ["a.jpg", "c.png"])
    write(data / "b.jpg", "broken")
    prepared = lcl_core.prepare(data, tmp_path / "out", size=48)

    pixels = np.load(tmp_path / "out" / "pixels.npy", mmap_mode="r")
    assert [row["row"] for row in rows_of(tmp_path / "out" / "photographs.csv")] == ["0", "2"]
    assert (pixels[2] == prepare_picture(data / "c.png", Preprocessing(size=48)).pixels).all()
    assert (prepared.items[1].pixels(10, 20) == pixels[2, 10:20]).all()
    assert [(p.kind, p.files) for p in prepared.problems] == [("unreadable", [str(data / "b.jpg")])]


def test_an_interrupted_store_resumes_to_the_same_bytes(drawn, tmp_path):
    lcl_core.prepare(drawn / "graded", tmp_path / "out", size=32)
    facts, pixels = (tmp_path / "out" / name for name in (store.FACTS, store.PIXELS))
    whole = facts.read_bytes(), pixels.read_bytes()
    facts.write_bytes(whole[0][: len(whole[0]) // 3])
    pixels.write_bytes(whole[1][: len(whole[1]) // 2])
    lcl_core.prepare(drawn / "graded", tmp_path / "out", size=32)
    assert (facts.read_bytes(), pixels.read_bytes()) == whole


def test_a_run_takes_a_prepared_folder_without_the_originals(drawn, tmp_path):
    shutil.copytree(drawn / "graded", tmp_path / "data")
    lcl_core.prepare(tmp_path / "data", tmp_path / "prepared", size=64)
    direct = lcl_core.run(
        "demo", tmp_path / "a", data=tmp_path / "data", settings=NO_PRETRAINING, until="evaluate"
    )
    shutil.rmtree(tmp_path / "data")
    stored = lcl_core.run(
        "demo",
        tmp_path / "b",
        data=tmp_path / "prepared",
        settings=NO_PRETRAINING,
        until="evaluate",
    )
    assert stored.metrics["kappa"] == direct.metrics["kappa"]


def test_a_disk_that_is_too_small_is_refused_first(drawn, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(store.shutil, "disk_usage", lambda _: usage)
    with pytest.raises(LclError, match="GB free"):
        lcl_core.prepare(drawn / "graded", tmp_path / "out")


def test_lcl_writes_neither_into_data_nor_into_a_folder_it_did_not_make(drawn, tmp_path):
    mine = write(tmp_path / "mine" / "notes.txt", "mine")
    for out, message in (
        (mine.parent, "not an LCL"),
        (mine, "is a file"),
        (drawn / "graded" / "out", "inside the input"),
    ):
        with pytest.raises(LclError, match=message):
            lcl_core.prepare(drawn / "graded", out)
    assert list(mine.parent.iterdir()) == [mine]
    assert not (drawn / "graded" / "out").exists()


def test_a_prepared_folder_is_replaced_only_by_a_whole_one(tmp_path):
    data, out = save_photos(tmp_path / "data", ["a.jpg", "b.jpg"]), tmp_path / "out"
    lcl_core.prepare(data, out, size=32)
    with pytest.raises(LclError, match="no photograph is usable"):
        lcl_core.prepare(write(tmp_path / "bad" / "a.jpg", "broken").parent, out, size=32)
    assert lcl_core.check(out).images == 2
    assert lcl_core.prepare(data, out, size=48).items[1].pixels().shape == (48, 48, 3)
    assert np.load(out / store.PIXELS).shape == (2, 48, 48, 3)

    lcl_core.prepare(data.rename(tmp_path / "moved"), out, size=32)
    shutil.rmtree(tmp_path / "moved")
    with pytest.raises(LclError, match="originals are gone"):
        lcl_core.prepare(save_photos(tmp_path / "other", ["c.jpg"]), out, size=32)
    with pytest.raises(LclError, match="the reader aptos has no effect"):
        lcl_core.check(out, reader="aptos")


def test_a_version_1_folder_says_that_its_dicom_patients_are_lost(tmp_path):
    lcl_core.prepare(save_photos(tmp_path / "data", ["a.jpg", "b.jpg"]), tmp_path / "out", size=32)
    index = json.loads((path := tmp_path / "out" / "prepared.json").read_text())
    for entry, name in zip(index["photos"], ["gone.dcm", "gone.jpg"], strict=True):
        del entry["dicom"]
        entry["path"] = name
    write(path, json.dumps(index | {"format_version": 1}))
    problems = lcl_core.check(tmp_path / "out").problems
    assert [(each.kind, each.files) for each in problems] == [("lost_patients", ["gone.dcm"])]
