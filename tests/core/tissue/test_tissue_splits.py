import json

import numpy as np
from PIL import Image
from support import fundus, write

import lcl_core
from lcl_core.authoring.samples import patches
from lcl_core.tissue.config import load_tissue_config
from lcl_core.tissue.sources import load_patches

SMALL = {"patches": {"size": 96, "patch_size": 5, "per_class": 40, "least_area": 0}}


def test_both_eyes_of_yolo_marks_stay_on_one_side(tmp_path):
    (tmp_path / "images").mkdir()
    for seed in range(10):
        name = f"{seed // 2}_{('left', 'right')[seed % 2]}"
        fundus(seed, height=96).save(tmp_path / "images" / f"{name}.png")
        write(tmp_path / "labels" / f"{name}.txt", "0 0.5 0.5 0.05 0.05")
    write(tmp_path / "classes.txt", "spot")
    config = load_tissue_config("tuned", SMALL | {"test_fraction": 0.4})
    training = load_patches(tmp_path, config)
    test = load_patches(tmp_path, config, training.seen)
    assert (training.counts["spot"], len({*training.photographs})) == (6, 3)
    assert (test.counts["spot"], len({*test.photographs})) == (4, 2)


def test_patches_of_one_patient_stay_together_and_outputs_name_nothing(tmp_path):
    data = tmp_path / "secret"
    for number, (patch, label) in enumerate(zip(*patches(9), strict=True)):
        (data / "xyz"[label]).mkdir(parents=True, exist_ok=True)
        name = f"secret{number % 10}_{('left', 'right')[number // 10 % 2]}_{number}.png"
        Image.fromarray(patch).save(data / "xyz"[label] / name)
    settings = {"model.burn_in": 2, "model.draws": 2}
    config = lcl_core.fit_tissue(data, tmp_path / "model", settings=settings).config
    assert len(np.unique(load_patches(data, config).photographs)) == 8

    lcl_core.evaluate_tissue(tmp_path / "model", data, tmp_path / "out", cross=[data])
    assert len(json.loads((tmp_path / "out" / "metrics.json").read_text())["sets"]) == 2
    assert not [path for path in tmp_path.glob("[mo]*/*") if b"secret" in path.read_bytes()]
