from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from lcl_core.interfaces.evaluators import Labelled
from lcl_core.models.graph_making import to_graph
from lcl_plugins.evaluators.kernel import Kernel
from lcl_plugins.evaluators.lesions import Lesions

JOB = SimpleNamespace(seed=0)


def labelled(features, grades):
    rows = np.arange(len(grades))
    return Labelled([], grades, rows, rows < 0, features.astype(np.float32), None, ["haemorrhage"])


def two_cameras(seed, count=300):
    """One camera shows twenty times as much of the same disease. The encoder sees only which."""
    rng = np.random.default_rng(seed)
    grades, camera = rng.integers(5, size=count), rng.integers(2, size=count)
    amounts = grades * 20.0**camera * rng.lognormal(0, 0.1, (4, count))
    return labelled(np.c_[camera[:, None] + rng.normal(0, 0.1, (count, 8)), amounts.T], grades)


def fitted(data, **options):
    evaluator = Lesions(encoder=True, **options)
    head = evaluator.head(evaluator.fit(data, JOB).head)
    return lambda features: head(torch.tensor(features)).detach().numpy(), head


def test_each_block_counts_the_same_however_wide_it_is():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(40, 12)) * rng.uniform(1, 3, 12), rng.integers(5, size=40)
    evaluator = Kernel(sharpness=1, penalties=[0.5])
    head = evaluator.head(evaluator.fit_blocks(labelled(x, y), JOB, [10, 2]).head)
    blocks = np.hsplit(x / x.std(axis=0), [10])
    kernel = np.exp(-sum(cdist(b, b, "sqeuclidean") / (2 * b.shape[1]) for b in blocks) / 2)
    centred = kernel - kernel.mean(0) - kernel.mean(1)[:, None] + kernel.mean()
    expected = centred @ np.linalg.solve(centred + 0.5 * np.eye(40), y - y.mean()) + y.mean()
    assert head(torch.tensor(x).float()).detach().numpy() == pytest.approx(expected, abs=1e-3)


def test_the_kernel_learns_what_a_lesion_means_on_each_camera_and_a_linear_head_cannot():
    train, test = two_cameras(0), two_cameras(1)
    linear, kernel = (
        np.abs(fitted(train, kernel=each)[0](test.features) - test.grades).mean()
        for each in (False, True)
    )
    assert kernel < 0.25 and linear > 2 * kernel


def test_far_from_all_labels_more_lesions_raise_the_score():
    score, head = fitted(two_cameras(0), kernel=True)
    strange = np.c_[np.full((4, 8), 30), np.outer([0, 1, 10, 1000], np.ones(4))].astype(np.float32)
    assert (np.diff(score(strange)) > 0.1).all()
    assert to_graph(head, strange[2])(strange[1]) == pytest.approx(score(strange)[1], abs=1e-3)


def test_a_stored_head_keeps_its_names_and_its_order_of_columns():
    stored = {"required": [True], "lesions.weight": [[0.0] * 8], "lesions.bias": [1.0]}
    stored |= {"kernel.mean": [0.0] * 9, "kernel.scale": [2.0] + [1.0] * 8}
    stored |= {"kernel.centres": [[0.0] * 9], "kernel.linear.weight": [[3.0]]}
    stored["kernel.linear.bias"] = [0.5]
    head = Lesions().head({name: torch.tensor(each) for name, each in stored.items()})
    expected = 1.5 + 3 * np.exp(-0.25 - 2 * np.log(2) ** 2)
    assert head(torch.tensor([[1.0, 1, 0, 0, 0]])).item() == pytest.approx(expected)
