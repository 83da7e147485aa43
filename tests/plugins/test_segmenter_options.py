from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lcl_core.authoring.samples import examples
from lcl_core.config.choices import DetectorChoice
from lcl_core.config.named_models import locate
from lcl_core.data.seen import Seen
from lcl_core.imaging.picture import Preprocessing
from lcl_core.inference.detector import StoredDetector
from lcl_core.interfaces.detectors import DetectorState
from lcl_core.models.folder import open_model
from lcl_core.pipeline.ancestry import ancestry
from lcl_core.pipeline.keys import describe
from lcl_plugins.detectors.segmenter import tiles
from lcl_plugins.detectors.segmenter.dirt import recurring_spots
from lcl_plugins.detectors.segmenter.losses import peak_entropy
from lcl_plugins.detectors.segmenter.network import Mirrored, Network
from lcl_plugins.detectors.segmenter.start import go_on_from


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    return examples(tmp_path_factory.mktemp("marked"), Preprocessing(size=128))


def test_a_spot_that_recurs_is_dirt_and_one_that_wanders_is_not():
    rng = np.random.default_rng(0)
    pictures = rng.normal(128, 5, (40, 768, 768)).astype(np.uint8)
    for number, picture in enumerate(pictures):
        x, y = rng.integers(300, 700, 2)
        picture[y : y + 8, x : x + 8] = 60
        picture[100:108, 200:208] -= 14 * (number % 2)
    dirt = recurring_spots([Image.fromarray(each).convert("RGB") for each in pictures])
    assert dirt[101:107, 201:207].all()
    assert dirt.sum() == dirt[90:118, 190:218].sum()


@pytest.mark.parametrize("is_dirty", [False, True])
def test_a_mark_on_dirt_is_no_lesion(marked, monkeypatch, is_dirty):
    places = dict.fromkeys(range(len(marked[0])), np.full((128, 128), is_dirty))
    monkeypatch.setattr(tiles, "dirty_places", lambda *_: places)
    tile = tiles.Tiler(marked[0], 2, 64, 1, True).at_lesion(np.random.default_rng(0))
    assert (tile.cover.any(), tile.dirt.any()) == (not is_dirty, is_dirty)


def test_the_peak_loss_counts_each_missed_and_each_invented_lesion_once():
    logits, targets = torch.full((2, 1, 16, 16), -30.0), torch.zeros(2, 1, 16, 16)
    targets[0, 0, 1:3, 1:3] = targets[0, 0, 9, 1] = 1
    logits[0, 0, 1, 1:3], logits[0, 0, 9, 1] = torch.tensor([-1.0, 2.0]), 0
    # The first lies beside a lesion, and is not held against it.
    logits[0, 0, 4, 4], logits[0, 0, 13, 13], logits[1, 0, 2:5, 2:5] = 9, 1, 3
    missed = (np.log(1 + np.exp(-2)) + np.log(2)) / np.sqrt(2)
    invented = np.log(1 + np.e) + 4 * np.log(1 + np.exp(3))
    loss = peak_entropy(logits, targets, torch.tensor([1.0, 4.0]))
    assert loss.item() == pytest.approx((missed + invented) / 2, rel=1e-5)


def test_a_start_gives_its_classes_by_name(tmp_path):
    old, new = Network(2, 1), Network(2, 1)
    state = DetectorState(["Red", "bright"], weights=old.state_dict())
    StoredDetector("segmenter", {}, state).save(tmp_path, {}, Seen.of())
    fresh = new.head[1].weight[0].clone()
    go_on_from(tmp_path, new, ["scar", "red"])
    assert new.head[1].weight.equal(torch.stack([fresh, old.head[1].weight[0]]))
    assert new.stem[0].weight.equal(old.stem[0].weight)


@pytest.mark.parametrize("plugin", ["mmdet", "segmenter"])
@pytest.mark.parametrize("name", ["", "detector", "detector/weights.safetensors"])
def test_a_start_gives_its_record_and_its_key_however_it_is_named(marked, tmp_path, plugin, name):
    seen, keys = Seen.of([marked[0][0].item]), []
    choice = DetectorChoice.of(plugin, start=str(tmp_path / name))
    (tmp_path / "detector").mkdir()
    for weight in (0.0, 1.0):
        state = DetectorState(["red"], weights={"any": torch.tensor([weight])})
        StoredDetector(plugin, {}, state).save(tmp_path / "detector", {}, seen)
        keys.append(describe(choice))
    assert ancestry(choice).fingerprints.tolist() == seen.fingerprints.tolist() != []
    assert keys[0] != keys[1]


def test_builtin_is_a_start_by_its_name():
    builtin, network = open_model(locate("builtin"), "grader"), Network(1, 1)
    go_on_from(Path("builtin"), network, ["scar"])
    assert network.stem[0].weight.equal(builtin.weights()["detector.stem.0.weight"].float())
    inherited = ancestry(DetectorChoice.of("segmenter", start="builtin"))
    assert {*map(bytes, inherited.fingerprints)} == {*map(bytes, builtin.seen().fingerprints)}


@given(st.sampled_from([(2,), (3,), (2, 3)]))
def test_a_mirrored_network_answers_a_mirror_image_in_kind(axes):
    network, images = Mirrored(torch.nn.Conv2d(3, 2, 3, padding=1)), torch.rand(1, 3, 8, 8)
    assert torch.allclose(network(images.flip(axes)), network(images).flip(axes), atol=1e-6)
