import numpy as np
import pytest
from scipy import ndimage

from lcl_core.imaging.connected import components


@pytest.mark.parametrize("share", [0, 0.01, 0.2, 0.4, 0.6, 1])
@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 1), (60, 45)])
def test_components_are_scipys_in_the_same_order(shape, share):
    mask = np.random.default_rng(0).random(shape) < share
    numbered, _ = ndimage.label(mask, np.ones((3, 3)))
    expected = [
        ([x.start, y.start, x.stop, y.stop], (numbered[y, x] == number).tolist())
        for number, (y, x) in enumerate(ndimage.find_objects(numbered), start=1)
    ]
    assert [(box, filled.tolist()) for box, filled in components(mask)] == expected
