import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy import ndimage

from lcl_core.data.masks import components, read_mask


@given(arrays(bool, (12, 15)))
def test_components_are_those_of_the_whole_mask(mask):
    numbered, _ = ndimage.label(mask, np.ones((3, 3)))
    expected = [[x.start, y.start, x.stop, y.stop] for y, x in ndimage.find_objects(numbered)]
    found = components(mask)
    assert [box for box, _ in found] == expected
    assert sum(shape.sum() for _, shape in found) == mask.sum()


@pytest.mark.parametrize(
    ("mode", "suffix"), [("P", "tif"), ("RGBA", "tif"), ("1", "png"), ("L", "jpg")]
)
def test_a_mask_is_what_is_not_black(mode, suffix, tmp_path):
    image = Image.new("RGB", (40, 30))
    image.paste("white" if mode == "1" else "red", (5, 6, 15, 12))
    image.convert(mode).save(tmp_path / f"mask.{suffix}")
    assert [box for box, _ in components(read_mask(tmp_path / f"mask.{suffix}"))] == [
        [5, 6, 15, 12]
    ]
