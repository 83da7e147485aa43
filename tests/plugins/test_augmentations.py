import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.transforms.v2 import functional as reference

from lcl_plugins.augmentations.color import Color
from lcl_plugins.augmentations.crop import Crop
from lcl_plugins.augmentations.grayscale import Grayscale


def sample_views(seed):
    views = torch.rand(6, 3, 9, 9, generator=torch.Generator().manual_seed(seed))
    # Black, grey and tied channels are the corners of the hue's formula.
    views[:, :, :3] = (views[:, :, :3] * 2).round() / 2
    return views


@given(st.integers(0, 999))
def test_colour_operations_equal_torchvisions(seed):
    plugin, views = Color(hue=0.5, brightness=0.9, contrast=0.9, saturation=0.9), sample_views(seed)
    parameters = plugin.draw(len(views), np.random.default_rng(seed))
    result = plugin.apply(views.clone(), torch.tensor(parameters).float())
    steps = (
        reference.adjust_brightness,
        reference.adjust_contrast,
        reference.adjust_saturation,
        reference.adjust_hue,
    )
    for ours, view, own in zip(result, views, parameters, strict=True):
        for step, amount in zip(steps, own, strict=True):
            view = step(view, amount)
        torch.testing.assert_close(ours, view, atol=2e-5, rtol=0)


def test_grayscale_equals_torchvisions_for_a_fifth_of_the_views():
    views = sample_views(0)[:2]
    result = Grayscale().apply(views.clone(), torch.tensor([[1.0], [0.0]]))
    torch.testing.assert_close(
        result, torch.stack([reference.rgb_to_grayscale(views[0], 3), views[1]])
    )
    assert Grayscale().draw(5000, np.random.default_rng(0)).mean() == pytest.approx(0.2, abs=0.02)


def test_simclrs_crop_stays_inside_the_window():
    crop = Crop(factor=(0.08, 1), measure="area", ratio=(3 / 4, 4 / 3))
    matrices = crop.draw(2000, np.random.default_rng(0))
    assert np.abs(matrices[:, :2]).sum(axis=2).max() <= 1 + 1e-9
    assert np.percentile(np.linalg.det(matrices), [0, 50]) == pytest.approx([0.08, 0.54], abs=0.03)
