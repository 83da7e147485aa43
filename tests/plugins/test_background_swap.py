import numpy as np
import pytest
import torch

from lcl_core.data.records import Boxes
from lcl_core.errors import LclError
from lcl_core.interfaces.lesion_maps import packed_shapes, shape_of
from lcl_core.interfaces.objectives import Setup
from lcl_core.interfaces.samplers import Pool, Windows
from lcl_core.models.encoder import Encoder
from lcl_core.models.lighting import flattened
from lcl_core.models.projection import Projection
from lcl_core.models.start import EncoderStart
from lcl_core.training.runtime import Runtime
from lcl_core.training.views import ViewMaker
from lcl_plugins.losses.background_swap import BackgroundSwap, matching_loss
from lcl_plugins.losses.transplants import Transplants
from lcl_plugins.samplers.balanced_lesion import BalancedLesionSampler

SHALLOW = ["layer3", "layer4"]


def eyes(box=(60, 50, 68, 58)):
    """The first has a lesion half as bright as its retina, beside a vessel. The second is plain."""
    pixels = np.stack([np.full((128, 128, 3), level, np.uint8) for level in (192, 92)])
    pixels[0, box[1] : box[3], box[0] : box[2]] = 92
    pixels[0, :, 76:79] = 20
    retinas = np.tile(np.float32([0, 0, 128, 128]), (2, 1))
    pool = Pool(128, retinas, np.float32([box]), np.array([0]), np.array([0]), np.float32([0.9]))
    return pool, lambda photo, top, bottom: pixels[photo, top:bottom]


def test_a_lesion_keeps_its_ratio_to_the_retina_and_leaves_its_vessels_behind():
    transplants = Transplants(*eyes())
    moved = transplants.lines(1, 20, 128, np.array([0]), np.array([-30, 10]))[..., 1]
    assert (moved[40:48, 30:38] == 46).all()
    moved[36:52, 26:42] = 92
    assert (moved == 92).all()


@pytest.mark.parametrize(
    "box", [(0, 0, 5, 5), (124, 120, 128, 128), (0, 0, 128, 128), (9, 9, 9, 9)]
)
def test_any_stretch_of_lines_is_that_of_the_whole_picture(box):
    transplants, rng = Transplants(*eyes(box)), np.random.default_rng(0)
    for shift in rng.integers(-140, 140, (30, 2)):
        top, bottom = np.sort(rng.choice(129, 2, replace=False))
        whole = transplants.lines(1, 0, 128, np.array([0]), shift)
        assert (transplants.lines(1, top, bottom, np.array([0]), shift) == whole[top:bottom]).all()


def test_the_targets_show_where_the_lesion_is_in_both_views_and_none_in_the_third():
    runtime = Runtime.on("cpu", "fp32")
    encoder, maker = Encoder("resnet10t", without=SHALLOW), ViewMaker([], 32, runtime)
    learner = BackgroundSwap().learner(Setup(encoder, *eyes(), Projection(), 4, maker, runtime))
    boxes = np.tile([[44.0, 42, 76, 74], [60, 26, 92, 58]], (6, 1, 1))
    draft = learner.draft(Windows(np.zeros(6, np.intp), boxes), np.random.default_rng(0))
    expected = np.zeros((6, 3, 1, 4, 4), np.float32)
    expected[:, 0, 0, 1, 2] = expected[:, 1, 0, 3, 0] = 0.9
    assert draft.targets["scores"] == pytest.approx(expected)
    second = maker.render(draft.plans[1])[:, 0, 1]
    ratios = second[:, 28, 4] / second.flatten(1).median(dim=1).values
    assert ratios.numpy() == pytest.approx(0.5, abs=0.02)


def test_the_loss_is_supervised_contrast_on_standardised_features():
    features = np.random.default_rng(0).normal(size=(9, 5)) * [1, 2, 3, 4, 50] + 7
    unit = (features - features.mean(axis=0)) / features.std(axis=0)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    classes, terms = "abcabchhh", []
    for own in range(9):
        odds = {n: np.exp(unit[own] @ unit[n] / 0.2) for n in range(9) if n != own}
        alike = [odds[n] / sum(odds.values()) for n in odds if classes[n] == classes[own]]
        terms.append(-np.log(alike).mean())
    loss = matching_loss(torch.tensor(features), 3, 0.2)
    assert loss.item() == pytest.approx(np.mean(terms), rel=1e-3)


def test_a_mined_shape_is_its_region_and_not_its_box():
    maps = np.zeros((2, 32, 32), np.float32)
    maps[1, 4:12, 8:12] = maps[1, 4:8, 8:16] = 0.9
    box = Boxes(np.float32([[16, 8, 32, 24]]), np.array([1]), np.float32([0.9]))
    pool = Pool(64, np.zeros((1, 4)), lesion_shapes=packed_shapes(maps, box, 64))
    assert (shape_of(pool, 0, 16, 16) == np.kron([[1, 1], [1, 0]], np.ones((8, 8)))).all()


def test_a_hundred_lesions_of_one_eye_count_as_ten():
    photos, boxes = np.repeat([0, 1], [100, 1]), np.tile(np.float32([50, 50, 54, 54]), (101, 1))
    pool = Pool(128, np.zeros((2, 4)), boxes, photos, np.zeros(101, np.int64))
    sampler, rng = BalancedLesionSampler(), np.random.default_rng(0)
    drawn = [sampler.windows(pool, np.arange(1), rng).photos[0] for _ in range(2000)]
    assert np.mean(drawn) == pytest.approx(1 / 11, abs=0.02)


def test_flattening_gives_a_patch_what_it_gives_the_photograph():
    picture = torch.full((1, 3, 160, 160), 0.4)
    picture[..., 80, 80], picture[..., :20] = 0.3, 0
    whole, patch = flattened(picture), flattened(picture[..., 56:104, 56:104])
    assert whole[0, 1, 80, 80] == pytest.approx(0.5 - 2.4 * 0.1 / 0.5, abs=0.01)
    assert patch.allclose(whole[..., 56:104, 56:104], atol=0.01)
    assert whole[..., :60].allclose(torch.tensor(0.5), atol=0.01)


def test_an_encoder_without_some_layers_is_the_front_of_the_whole_one():
    start = {"architecture": "resnet10t", "pretrained": False}
    torch.manual_seed(0)
    whole = Encoder.start(EncoderStart(**start)).eval()
    torch.manual_seed(0)
    front, pictures = (
        Encoder.start(EncoderStart(**start, without=SHALLOW)),
        torch.rand(1, 3, 32, 32),
    )
    taken = []
    whole.network.layer2.register_forward_hook(lambda *call: taken.append(call[2]))
    whole(pictures)
    assert front.eval()(pictures).equal(taken[0]) and front.width == 128
    assert Encoder(**front.spec).weights().keys() == front.weights().keys()
    for layer, cause in (("layer9", "has no layer"), ("layer2", "does not run without")):
        with pytest.raises(LclError, match=f"encoder.without.*{cause}"):
            Encoder("resnet10t", without=[layer])
