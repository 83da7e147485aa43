from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import TINY
from torch.nn import functional

import lcl_core
from lcl_core import LclError
from lcl_core.authoring.samples import SMALL, examples
from lcl_core.config.loading import load_config
from lcl_core.interfaces.lesion_maps import score_maps
from lcl_core.interfaces.samplers import Pool, Windows
from lcl_core.models.encoder import Encoder
from lcl_core.models.folder import open_model
from lcl_core.pretraining.task import Pretraining
from lcl_core.training.runtime import Runtime
from lcl_core.training.views import ViewMaker
from lcl_plugins.augmentations.crop import Crop
from lcl_plugins.augmentations.flip import Flip
from lcl_plugins.augmentations.rotation import Rotation

CPU = Runtime.on("cpu", "fp32")
MAPS = TINY | {"pretrain.loss": {"name": "lesion-map", "doubtful": 0}, "pretrain.view_size": 64}


def pool_of(*lesions):
    """From rows of photograph, class, score and box."""
    rows = np.float32(lesions)
    photos, classes = rows[:, :2].astype(int).T
    return Pool(128, np.float32([[0, 0, 128, 128]] * 3), rows[:, 3:], photos, classes, rows[:, 2])


def test_each_cell_has_the_best_score_of_each_class():
    pool = pool_of(
        (0, 0, 0.5, 40, 4, 42, 6),
        (0, 0, 0.75, 44, 8, 46, 10),
        (0, 1, 1.0, 6, 30, 26, 50),
        (0, 1, 1.0, 70, 10, 72, 12),
        (2, 0, 1.0, 4, 4, 6, 6),
    )
    top_left_quarter = np.float64([[[32, 0, 32], [0, 32, 32]]] * 2)
    expected = np.zeros((2, 2, 4, 4))
    expected[0, 0, 0, 2], expected[0, 1, 2, :2] = 0.75, 1
    assert score_maps(pool, np.array([0, 1]), top_left_quarter, 2, 4).tolist() == expected.tolist()


@given(st.integers(0, 2**32))
def test_the_marked_cell_is_where_the_rendered_view_shows_the_lesion(seed):
    rng, pixels = np.random.default_rng(seed), np.zeros((128, 128, 3), np.uint8)
    x, y = rng.integers(48, 78, 2)
    pixels[y : y + 3, x : x + 3] = 255
    maker = ViewMaker([Crop(factor=(0.9, 1.2), ratio=(0.9, 1.1)), Rotation(), Flip()], 64, CPU)
    windows = Windows(np.array([0]), np.float64([[[28, 28, 100, 100]]]))
    plan = maker.plan(windows, lambda _, top, bottom: pixels[top:bottom], 128, rng)

    pool = pool_of((0, 0, 1, x, y, x + 3, y + 3))
    marked = score_maps(pool, plan.photos, plan.matrices[:, 0], 1, 8).ravel()

    brightness = functional.avg_pool2d(maker.render(plan)[0, 0, :1], 8).ravel().numpy()
    assert marked[brightness.argmax()] == 1
    assert (brightness[marked > 0] > 0).all()


def test_chunks_do_not_change_the_loss_or_the_gradient(tmp_path):
    items = [each.item for each in examples(tmp_path, SMALL)[0][:3]]
    pool = replace(pool_of(*[(n, n % 2, 1, 20, 20, 30, 30) for n in range(3)]), size=64)
    results = []
    for chunk in (2, 3):
        torch.manual_seed(0)
        config = load_config("demo", MAPS | {"pretrain.chunk_size": chunk}).pretrain
        task = Pretraining(Encoder("resnet10t"), items, pool, config, CPU)
        loss = task.step(task.load(np.arange(3), np.random.default_rng(0)), torch.Tensor.backward)
        results.append((loss, task.model[1].weight.grad))
    assert results[0][1].any()
    torch.testing.assert_close(*results)


def test_a_run_trains_all_but_the_frozen_layers(drawn, tmp_path):
    settings = MAPS | {"pretrain.frozen": ["conv1"], "pretrain.sampler": "random-patch"}
    paths = {"data": drawn / "graded", "lesions": drawn / "marked"}
    result = lcl_core.run("demo", tmp_path, settings=settings, until="pretrain", **paths)

    (start,) = (tmp_path / "stages").glob("start-*")
    before, after = (
        open_model(each, "encoder").weights() for each in (start, tmp_path / "encoder")
    )
    assert result.metrics["mining"]["lesions"] > 0
    assert before["encoder.conv1.0.weight"].equal(after["encoder.conv1.0.weight"])
    assert not before["encoder.layer1.0.conv1.weight"].equal(after["encoder.layer1.0.conv1.weight"])


def test_an_unknown_frozen_layer_is_refused_before_any_work(drawn, tmp_path):
    paths = {"data": drawn / "graded", "lesions": drawn / "marked"}
    with pytest.raises(LclError, match=r"no layer 'stem'.*conv1, bn1"):
        lcl_core.run("demo", tmp_path, settings=MAPS | {"pretrain.frozen": ["stem"]}, **paths)
    assert not (tmp_path / "stages").exists()
