from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lcl_core.authoring.samples import examples
from lcl_core.data.records import Boxes
from lcl_core.data.regions import painted, regions
from lcl_core.imaging.picture import Preprocessing
from lcl_core.training.runtime import Job, Runtime
from lcl_core.training.state import TrainingState
from lcl_plugins.detectors.mmdetection.detector import MmdetDetector
from lcl_plugins.detectors.segmenter.detector import Segmenter
from lcl_plugins.detectors.segmenter.losses import dice_and_entropy
from lcl_plugins.detectors.segmenter.tiles import Tiler, _overlaps
from lcl_plugins.detectors.sightings import Sightings


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    return examples(tmp_path_factory.mktemp("marked"), Preprocessing(size=128))


@given(st.integers(0, 9999))
def test_a_tiles_cover_lies_on_its_lesions(marked, seed):
    tile = Tiler(marked[0], 2, 64, 1.25, False).at_lesion(np.random.default_rng(seed))
    dark, bright = (tile.pixels[..., 1][tile.cover[..., n] > 0.99] for n in range(2))
    assert len(dark) + len(bright)
    assert not len(dark) or np.median(dark) < 110
    assert not len(bright) or np.median(bright) > 146


@given(st.floats(0, 20), st.floats(0.1, 20), st.integers(1, 30))
def test_a_shape_keeps_its_area_at_any_scale(start, length, cells):
    _, shares = _overlaps(start, start + length, cells, 64)
    assert shares.sum(axis=0) == pytest.approx([length / cells] * cells, abs=1e-4)
    assert shares.sum(axis=1).max() <= 1 + 1e-5


def test_the_loss_is_dice_plus_ten_cross_entropies():
    logits, targets = torch.zeros(1, 1, 2, 2), torch.tensor([[[[1.0, 0], [0, 0]]]])
    dice = 1 - (2 * 0.5 + 1) / (2 + 1 + 1)
    assert dice_and_entropy(logits, targets).item() == pytest.approx(dice + 10 * np.log(2))


def test_sightings_keep_the_surest_findings_of_the_latest_scans():
    sightings = Sightings([7], seed=0, first_step=2)
    assert [sightings.due(3) for _ in range(7)] == [False, False, True, False, False, True, False]
    sightings.add(np.arange(20.0).reshape(10, 2), np.arange(10.0))
    assert sightings.above(7.5).tolist() == [[7, 18, 19, 9], [7, 16, 17, 8]]
    sightings.add(np.zeros((0, 2)), np.zeros(0))
    assert not len(sightings.above(-100))


@pytest.mark.parametrize(
    "plugin",
    [
        Segmenter(pretrained=False, size=128, tile=32, steps=6, batch_size=6, sure=-20),
        MmdetDetector(start="random", size=128, tile=64, steps=4, background_share=0.8),
    ],
    ids=["segmenter", "mmdet"],
)
def test_graded_eyes_train_it_and_a_resumed_training_ends_alike(
    plugin, marked, tmp_path, monkeypatch
):
    drawn, classes = marked
    kinds = ["healthy", "diseased"] if plugin.self_trains else ["healthy"]
    graded = [
        replace(e, boxes=Boxes.certain([]), known=k) for e, k in zip(drawn[2:], kinds, strict=False)
    ]
    runtime = Runtime.on("cpu", "fp32")
    runtime.hardware = runtime.hardware.model_copy(update={"checkpoint_seconds": 0})

    def fit(name, handed):
        (tmp_path / name).mkdir(exist_ok=True)
        weights = plugin.fit(handed, classes, Job(runtime, tmp_path / name, 0)).weights
        return torch.cat([each.flatten().float() for each in weights.values()])

    whole = fit("whole", drawn[:2] + graded)
    assert not whole.equal(fit("marks", drawn[:2]))

    def save_and_stop(state, title, save=TrainingState.save):
        save(state, title)
        if len(state.losses) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(TrainingState, "save", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        fit("cut", drawn[:2] + graded)
    assert fit("cut", drawn[:2] + graded).equal(whole)


def test_regions_become_boxes_and_boxes_become_maps():
    maps = np.zeros((2, 16, 16), np.float32)
    maps[1, 1:6, 2:9], maps[1, 2:4, 3:5], maps[1, 2:4, 6:8] = 0.2, 0.9, 0.75
    maps[0, 10:12, 10:13] = 0.25
    boxes = regions(maps, 32)
    assert boxes.xyxy.tolist() == [[20, 20, 26, 24], [6, 4, 10, 8], [12, 4, 16, 8]]
    assert boxes.labels.tolist() == [0, 1, 1]
    assert boxes.scores == pytest.approx([0.25, 0.9, 0.75])
    assert np.array_equal(painted(boxes, 2, 32), maps * (maps > 0.21))
