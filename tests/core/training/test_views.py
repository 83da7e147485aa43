import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from lcl_core.interfaces.augmentations import GeometricAugmentation
from lcl_core.interfaces.samplers import Windows
from lcl_core.training.runtime import Runtime
from lcl_core.training.views import ViewMaker
from lcl_plugins.augmentations.crop import Crop
from lcl_plugins.augmentations.flip import Flip
from lcl_plugins.augmentations.rotation import Rotation

PHOTO = np.random.default_rng(0).integers(1, 256, (96, 96, 3), np.uint8)


def views(boxes, augmentations=(), size=16, photo=PHOTO, seed=0):
    maker = ViewMaker(augmentations, size, Runtime.on("cpu", "fp32"))
    windows = Windows(np.zeros(len(boxes), int), np.array(boxes, float))
    plan = maker.plan(
        windows, lambda _, top, bottom: photo[top:bottom], len(photo), np.random.default_rng(seed)
    )
    return maker.render(plan).permute(0, 1, 3, 4, 2).numpy() * 255


@given(st.lists(st.tuples(*[st.integers(0, 80)] * 4), min_size=1, max_size=5))
def test_without_augmentation_a_view_is_its_window(corners):
    result = views([[[a, b, a + 16, b + 16], [c, d, c + 16, d + 16]] for a, b, c, d in corners])
    for pair, (a, b, c, d) in zip(result, corners, strict=True):
        assert pair[0] == pytest.approx(PHOTO[b : b + 16, a : a + 16], abs=0.01)
        assert pair[1] == pytest.approx(PHOTO[d : d + 16, c : c + 16], abs=0.01)


class Fixed(GeometricAugmentation):
    def draw(self, count, rng):
        return np.tile([[0.8, -0.6, 0.3], [0.6, 0.8, -0.2], [0, 0, 1]], (count, 1, 1))


def test_composed_matrices_resample_as_scipy_does():
    (result,) = views([[[0, 30, 16, 46]]], [Fixed(), Flip(horizontal=1, vertical=0)])[0]
    x, y = np.meshgrid(*[(np.arange(16) + 0.5) / 8 - 1] * 2)
    across, down = 8 + 8 * (-0.8 * x - 0.6 * y + 0.3), 38 + 8 * (-0.6 * x + 0.8 * y - 0.2)
    expected = ndimage.map_coordinates(
        PHOTO[..., 1] * 1.0, [down - 0.5, across - 0.5], order=1, mode="grid-constant"
    )
    assert result[..., 1] == pytest.approx(expected, abs=0.01)


@given(st.integers(0, 999))
def test_a_turned_or_enlarged_view_shows_the_retina_around_its_window(seed):
    flat = np.full((96, 96, 3), 200, np.uint8)
    result = views(
        [[[40, 40, 56, 56]] * 2], [Crop(factor=(1, 2)), Rotation()], photo=flat, seed=seed
    )
    assert result == pytest.approx(200, abs=0.01)


def test_shrinking_is_antialiased():
    stripes = np.tile(np.uint8([255, 0, 0])[None, :, None], (96, 32, 3))
    assert views([[[0, 0, 96, 96]]], size=32, photo=stripes) == pytest.approx(85, abs=0.1)
