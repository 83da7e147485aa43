import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lcl_plugins.losses.dcl import Dcl
from lcl_plugins.losses.lesion_map import LesionMap
from lcl_plugins.losses.nt_xent import NtXent
from lcl_plugins.losses.vicreg import Vicreg

batches = st.builds(
    lambda seed, n: np.random.default_rng(seed).normal(size=(2, n, 5)),
    st.integers(0, 999),
    st.integers(2, 7),
)


def by_loops(batch, temperature, partner_in_denominator):
    views, n, total = [*batch[0], *batch[1]], len(batch[0]), 0

    def weight(i, j):
        cosine = views[i] @ views[j] / (np.linalg.norm(views[i]) * np.linalg.norm(views[j]))
        return math.exp(cosine / temperature)

    for i in range(2 * n):
        partner = (i + n) % (2 * n)
        negatives = sum(weight(i, j) for j in range(2 * n) if j not in (i, partner))
        total -= math.log(
            weight(i, partner) / (partner_in_denominator * weight(i, partner) + negatives)
        )
    return total


@given(batches, st.floats(0.05, 1))
def test_nt_xent_is_equation_1(batch, temperature):
    expected, tensors = by_loops(batch, temperature, True), torch.tensor(batch)
    assert NtXent(temperature=temperature, reduction="sum")(*tensors).item() == pytest.approx(
        expected
    )
    assert NtXent(temperature=temperature)(*tensors).item() == pytest.approx(
        expected / batch[..., 0].size
    )


@given(batches)
def test_dcl_leaves_the_partner_out_of_the_denominator(batch):
    assert Dcl()(*torch.tensor(batch)).item() == pytest.approx(
        by_loops(batch, 0.1, False) / batch[..., 0].size
    )


@given(batches)
def test_vicreg_term_by_term(batch):
    expected = 25 * np.mean((batch[0] - batch[1]) ** 2)
    for views in batch:
        covariance = np.cov(views.T)
        expected += (
            25 / 2 * np.mean([max(0, 1 - math.sqrt(covariance[i, i] + 1e-4)) for i in range(5)])
        )
        expected += sum(covariance[i, j] ** 2 for i in range(5) for j in range(5) if i != j) / 5
    assert Vicreg()(*torch.tensor(batch)).item() == pytest.approx(expected)


@pytest.mark.parametrize(("score", "target"), [(0, 0), (0.3, 0), (0.45, 0.25), (0.9, 1), (1, 1)])
def test_lesion_map_is_the_cross_entropy_with_a_ramp_of_the_score(score, target):
    predicted = 1 / (1 + math.exp(-2))
    expected = -target * math.log(predicted) - (1 - target) * math.log(1 - predicted)
    logits, scores = (torch.full((2, 3, 4, 4), float(each)) for each in (2, score))
    assert LesionMap()(logits, scores).item() == pytest.approx(expected, rel=1e-5)
