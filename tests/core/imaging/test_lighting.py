import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter, minimum_filter
from support import fundus

from lcl_core.imaging.blur import blur
from lcl_core.imaging.lighting import flatten
from lcl_core.imaging.ranks import percentile


def flattened_plainly(pixels):
    """What stored detectors were trained on."""
    small = np.asarray(Image.fromarray(pixels).resize((64, 64), Image.Resampling.BOX), float)
    brightness = small.max(axis=2, keepdims=True)
    lit = brightness > 0.25 * np.percentile(brightness, 70)
    inside, sigma = minimum_filter(lit, (3, 3, 1), mode="nearest") * 1.0, (1.5, 1.5, 0)
    cells = gaussian_filter(small * inside, sigma) / (gaussian_filter(inside, sigma) + 1e-6)

    def enlarged(cells):
        image = Image.fromarray(cells.round().astype(np.uint8))
        return np.asarray(image.resize(pixels.shape[1::-1], Image.Resampling.BILINEAR), float)

    surround = enlarged(cells)
    gain = 255 / (surround[..., 1] + 25) * (pixels[..., 0] > surround[..., 0] // 4)
    gain *= enlarged(lit[..., 0] * 255.0) > 0
    return np.floor((pixels - surround).clip(-128, 127) * gain[..., None] + 128.5).clip(0, 255)


@pytest.mark.parametrize("height", [32, 64, 100, 512, 768])
def test_flattening_gives_the_plain_formula_up_to_rounding(height):
    pixels = np.asarray(fundus(1, 10, max(height, 96)).resize((height * 5 // 4, height)))
    difference = np.abs(flatten(pixels) - flattened_plainly(pixels))
    assert (difference > 0).mean() < 0.005
    assert (difference > 10).mean() < 1e-4


@pytest.mark.parametrize("shape", [(2, 30, 41), (3, 5)])
def test_blurring_treats_the_edges_as_it_is_told(shape):
    planes = np.random.default_rng(0).random(shape, np.float32)

    def scipys(values, mode):
        return gaussian_filter(values, 1.5, mode=mode, axes=(-2, -1))

    assert blur(planes, 1.5, edges="mirrored") == pytest.approx(scipys(planes, "reflect"), abs=1e-5)
    ignored = scipys(planes, "constant") / scipys(np.ones(shape), "constant")
    assert blur(planes, 1.5) == pytest.approx(ignored, abs=1e-3)


@pytest.mark.parametrize("count", [1, 2, 7, 1000])
def test_a_percentile_is_numpys(count):
    values = np.random.default_rng(count).integers(-300, 300, count, np.int16)
    for share in (0, 3, 50, 95, 100):
        assert percentile(values, share) == pytest.approx(np.percentile(values, share))
