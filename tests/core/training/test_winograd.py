import copy

import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from lcl_core.training import winograd


@settings(max_examples=15)
@given(st.integers(1, 5), st.integers(4, 70), st.integers(4, 70), st.booleans())
def test_values_and_gradients_equal_a_direct_convolutions(count, height, width, bias):
    torch.manual_seed(0)
    direct = nn.Sequential(nn.Conv2d(128, 136, 3, padding=1, bias=bias), nn.Tanh())
    fast, images = copy.deepcopy(direct), torch.randn(count, 128, height, width, requires_grad=True)
    winograd.use_winograd(fast)
    assert type(fast[0]) is not nn.Conv2d

    results = []
    for network in (direct, fast):
        output = network(images)
        gradients = torch.autograd.grad(output.square().sum(), [images, *network.parameters()])
        results.append([output, network.requires_grad_(False)(images.detach()), *gradients])
    for expected, found in zip(*results, strict=True):
        torch.testing.assert_close(found, expected, rtol=0, atol=1e-4 * expected.abs().max().item())


def test_other_convolutions_are_left_alone():
    shapes = (
        {"stride": 2, "padding": 1},
        {"padding": 0},
        {"padding": 1, "groups": 2},
        {"padding": 1, "padding_mode": "reflect"},
    )
    network = nn.Sequential(
        nn.Conv2d(64, 128, 3, padding=1), *(nn.Conv2d(256, 256, 3, **each) for each in shapes)
    )
    winograd.use_winograd(network)
    assert {type(layer) for layer in network} == {nn.Conv2d}
