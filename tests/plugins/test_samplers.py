import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lcl_core.authoring.samples import pool
from lcl_core.interfaces.samplers import Pool
from lcl_plugins.samplers.lesion import LesionSampler

spans = st.tuples(st.integers(0, 511), st.integers(1, 300)).map(
    lambda s: (s[0], min(512, s[0] + s[1]))
)


@given(
    st.lists(st.tuples(spans, spans), min_size=1, max_size=8),
    st.integers(16, 512),
    st.booleans(),
    st.integers(0, 99),
)
def test_every_patch_covers_its_lesion_and_lies_in_the_photograph(extents, size, separate, seed):
    lesions = np.array([(x[0], y[0], x[1], y[1]) for x, y in extents], np.float32)
    items = np.arange(len(lesions))
    sampler = LesionSampler(patch_size=size, separate_shifts=separate)
    boxes = sampler.windows(
        Pool(512, lesions, lesions, items), items, np.random.default_rng(seed)
    ).boxes

    assert (boxes[..., :2] <= lesions[:, None, :2] + 1e-6).all()
    assert (boxes[..., 2:] >= lesions[:, None, 2:] - 1e-6).all()
    assert boxes.min() >= 0 and boxes.max() <= 512 + 1e-6
    sides = np.maximum(size, (lesions[:, 2:] - lesions[:, :2]).max(axis=1))
    assert np.allclose(boxes[..., 2:] - boxes[..., :2], sides[:, None, None])
    assert separate or (boxes[:, 0] == boxes[:, 1]).all()


def test_the_shift_spans_all_that_still_covers_the_lesion():
    boxes = LesionSampler().windows(pool(), np.ones(3000, int), np.random.default_rng(0)).boxes
    assert np.allclose([boxes[:, 0, 1].min(), boxes[:, 0, 1].max()], [330 - 128, 300], atol=0.5)


def test_one_per_photo_draws_from_all_of_a_photographs_lesions():
    sampler = LesionSampler(one_per_photo=True)
    windows = sampler.windows(pool(), np.tile([0, 1], 50), np.random.default_rng(0))
    assert sampler.count(pool()) == 2
    assert windows.photos.tolist() == [0, 2] * 50
    assert {*(windows.boxes[::2, 0, 0] > 100)} == {True, False}
