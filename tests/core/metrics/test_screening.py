import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score, roc_auc_score

from lcl_core.metrics.screening import auc_metrics, decision_rates
from lcl_core.metrics.segmentation import PixelCounts, drawn_mask


def test_intervals_match_a_plain_bootstrap_of_people():
    rng = np.random.default_rng(0)
    positive = (rng.random(150) < 0.3).repeat(2)
    scores = (positive + rng.normal(size=150).repeat(2) + rng.normal(0, 0.3, 300)).round(1)
    plain = []
    for drawn in rng.integers(150, size=(500, 150)):
        rows = np.r_[2 * drawn, 2 * drawn + 1]
        truth, own = positive[rows], scores[rows]
        plain.append(
            [roc_auc_score(truth, own), np.mean(own[truth] > 0), np.mean(own[~truth] <= 0)]
        )
    people = np.arange(300) // 2
    found = auc_metrics(positive, scores, people) | decision_rates(positive, scores > 0, people)
    ends = [found[f"{name}_interval"] for name in ("auc", "sensitivity", "specificity")]
    assert found["auc"] == pytest.approx(roc_auc_score(positive, scores))
    assert np.transpose(ends) == pytest.approx(np.percentile(plain, [2.5, 97.5], axis=0), abs=0.02)


def test_aupr_is_the_average_precision_of_all_pixels():
    rng, counts = np.random.default_rng(0), PixelCounts()
    assert counts.aupr() is None
    probability = (rng.random((3, 60, 60)) ** 8).astype(np.float32)
    truth = rng.random(probability.shape) < probability + 0.01
    for pair in zip(probability, truth, strict=True):
        counts.add(*pair)
    expected = average_precision_score(truth.ravel(), probability.ravel())
    assert counts.aupr() == pytest.approx(expected, abs=1e-3)


def test_a_shape_is_stretched_over_its_box():
    mask = drawn_mask(np.float32([[1, 0, 5, 2]]), [np.array([[True, False]])], 3, 6)
    assert np.argwhere(mask).tolist() == [[0, 1], [0, 2], [1, 1], [1, 2]]


def test_a_rate_with_no_miss_or_no_hit_has_the_exact_interval_of_its_people():
    people = np.arange(26) // 2
    rates = decision_rates(people < 5, np.ones(26, bool), people)
    assert rates["sensitivity_interval"] == pytest.approx(tuple(binomtest(5, 5).proportion_ci()))
    assert rates["specificity_interval"] == pytest.approx(tuple(binomtest(0, 8).proportion_ci()))
