import shutil

import pytest
from PIL import Image
from support import NO_PRETRAINING, PRETRAINING, TINY, rows_of, save_photos, without, write

import lcl_core
from lcl_core import LclError
from lcl_core.data.synthetic import write_synthetic
from lcl_core.imaging.fingerprint import found_in, pack
from lcl_core.imaging.picture import Preprocessing, prepare_picture
from lcl_core.models.folder import open_model

BY_MARKS = without(TINY, "detector") | {"detector": "annotations", "pretrain.batch_size": 2}


def names(run, split):
    return {
        row["image"].rpartition("/")[2]
        for row in rows_of(run / "splits.csv")
        if row["split"] == split
    }


def trained_on(model, path):
    fingerprint = prepare_picture(path, Preprocessing(size=32)).facts.fingerprint
    return found_in(pack([fingerprint]), open_model(model, model.name).seen().fingerprints).item()


def test_test_pictures_and_patients_train_nothing_under_any_name(drawn, tmp_path):
    data = save_photos(tmp_path / "data", [f"{n}.png" for n in range(16)], first_seed=100)
    marked = sorted((drawn / "marked").glob("*.jpg"))
    Image.open(marked[0]).resize((300, 240), Image.BICUBIC).save(data / "was-marked.png")
    Image.open(data / "0.png").save(data / "copy.jpg", quality=80)
    more = save_photos(tmp_path / "more", ["new.png"], first_seed=200)
    shutil.copy(data / "1.png", more / "again.png")
    rows = [f"{n},{n % 5},{n},{'test' if n < 4 else 'train'}" for n in range(15)]
    rows += ["15,0,2,train", "was-marked,1,16,test", "copy,0,17,train"]
    write(data / "labels.csv", "\n".join(["image,grade,patient,split", *rows]))

    settings = BY_MARKS | {"data.pretrain": [str(more)]}
    result = lcl_core.run(
        "demo",
        tmp_path / "run",
        data=data,
        lesions=drawn / "marked",
        settings=settings,
        until="evaluate",
    )

    assert result.metrics["left_out"] == {"leak": 3, "detector_leak": 1}
    assert result.metrics["n"] == 5
    grader = tmp_path / "run" / "grader"
    assert not any(
        trained_on(grader, p) for p in (marked[0], data / "0.png", data / "1.png", data / "15.png")
    )
    assert all(trained_on(grader, p) for p in (marked[1], more / "new.png", data / "9.png"))


def test_carved_splits_keep_both_eyes_together(tiny_run):
    patients = [
        {name.split("_")[0] for name in names(tiny_run.folder, s)} for s in ("train", "val", "test")
    ]
    assert sum(map(len, patients)) == len(set().union(*patients)) == 30


def test_a_reused_encoder_is_not_tested_on_what_trained_it(tiny_run, drawn, tmp_path):
    def run(name, **options):
        settings = without(TINY, *PRETRAINING) | options.pop("settings", {})
        return lcl_core.run(
            "demo",
            tmp_path / name,
            data=drawn / "graded",
            encoder=tiny_run.folder,
            settings=settings,
            until="evaluate",
            **options,
        )

    unseen = names(tiny_run.folder, "test")
    assert names(run("other-seed", settings={"data.seed": 5}).folder, "test") <= unseen

    def labels(test):
        rows = (
            f"{r['image']},{r['grade']},{'test' if r['image'] in test else 'train'}\n"
            for r in rows_of(drawn / "graded" / "labels.csv")
        )
        return write(tmp_path / "labels.csv", "image,grade,split\n" + "".join(rows))

    seen = names(tiny_run.folder, "val")
    given = run("given", labels=labels(unseen | seen))
    assert (names(given.folder, "test"), given.metrics["left_out"]) == (
        unseen,
        {"seen_by_model": len(seen)},
    )
    with pytest.raises(LclError, match="no graded photograph is left for the test"):
        run("none", labels=labels(seen))


def test_one_run_can_test_on_another_set(drawn, tmp_path):
    write_synthetic(tmp_path / "other", patients=5, marked=0, seed=9)
    settings = NO_PRETRAINING | {
        "data.test": {"path": tmp_path / "other" / "graded", "cohort": "other"}
    }
    metrics = lcl_core.run(
        "demo", tmp_path / "run", data=drawn / "graded", settings=settings, until="evaluate"
    ).metrics
    assert (metrics["n"], metrics["labels"]) == (10, 60)


@pytest.mark.parametrize(("full_validation", "labels"), [(False, 12), (True, 18)])
def test_a_label_fraction_covers_validation_too_unless_told(
    full_validation, labels, drawn, tmp_path
):
    settings = NO_PRETRAINING | {
        "data.label_fraction": 0.25,
        "data.full_validation": full_validation,
    }
    metrics = lcl_core.run(
        "demo", tmp_path, data=drawn / "graded", settings=settings, until="evaluate"
    ).metrics
    assert (
        metrics["labels"]
        == labels
        == sum(int(row["label_used"]) for row in rows_of(tmp_path / "splits.csv"))
    )
