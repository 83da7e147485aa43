import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics

from lcl_core.data.grades import Grade
from lcl_core.data.records import Boxes
from lcl_core.data.scale import load_scale
from lcl_core.metrics.curves import roc_points
from lcl_core.metrics.detection import average_precision
from lcl_core.metrics.grading import grading_metrics, quadratic_kappa
from lcl_core.models.decision import Decision, Grading

pairs = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=4, max_size=40)


@given(pairs)
def test_figures_equal_scikit_learns(rows):
    truth, predicted = np.transpose(rows)
    assume(len({*(truth >= 2)}) == 2)
    ours = grading_metrics(truth, predicted, predicted * 1.0, np.arange(len(rows)), load_scale())
    kappa = metrics.cohen_kappa_score(truth, predicted, labels=range(5), weights="quadratic")
    assert ours["kappa"] == pytest.approx(kappa)
    assert ours["confusion"] == metrics.confusion_matrix(truth, predicted, labels=range(5)).tolist()
    referable = ours["referable"]
    assert referable["auc"] == pytest.approx(metrics.roc_auc_score(truth >= 2, predicted))
    assert referable["sensitivity"] == pytest.approx(
        metrics.recall_score(truth >= 2, predicted >= 2)
    )
    assert referable["specificity"] == pytest.approx(metrics.recall_score(truth < 2, predicted < 2))


def test_the_interval_resamples_patients_as_a_plain_bootstrap_would():
    rng = np.random.default_rng(0)
    truth = rng.integers(5, size=80)
    predicted = (truth + rng.integers(-2, 3, 80)).clip(0, 4)
    draws = rng.integers(80, size=(2000, 80))
    expected = np.percentile([quadratic_kappa(truth[d], predicted[d]) for d in draws], [2.5, 97.5])
    # Four copies of each patient's photograph tell no more than one.
    copies = (np.repeat(each, 4) for each in (truth, predicted, predicted, np.arange(80)))
    assert grading_metrics(*copies, load_scale())["kappa_interval"] == pytest.approx(
        expected, abs=0.02
    )


def test_average_precision_counts_every_box():
    truth = Boxes.certain((0, (10 * n, 0, 10 * n + 5, 5)) for n in range(300))
    result = average_precision([truth], [truth], ["dot", "absent"])
    assert (result["ap50"], result["ap50_95"]) == pytest.approx((1, 1))
    assert result["classes"]["absent"]["ap50"] is None


def test_average_precision_by_hand():
    truth = Boxes.certain([(0, (0, 0, 10, 10)), (0, (20, 0, 30, 10))])
    xyxy = np.float32([[0, 0, 10, 10], [50, 50, 60, 60], [20, 0, 30, 6.2]])
    result = average_precision(
        [truth], [Boxes(xyxy, np.zeros(3, int), np.float32([0.9, 0.8, 0.7]))], ["a"]
    )
    # Precision is 1 at the 51 recall levels up to a half, and 2/3 at the other 50.
    assert result["ap50"] == pytest.approx((51 + 50 * 2 / 3) / 101)
    assert result["ap50_95"] == pytest.approx((3 * result["ap50"] + 7 * 51 / 101) / 10)
    assert result["on_lesion"][0]["precision"] == pytest.approx(2 / 3)
    assert average_precision([truth], [Boxes.certain([])], ["a"])["ap50"] == 0


def test_a_decision_undoes_shrinkage_meets_its_sensitivity_and_uses_the_other_eye():
    rng = np.random.default_rng(0)
    grades = rng.integers(5, size=500).repeat(2)
    eyes = [Grade("", patient=str(n // 2), eye=("left", "right")[n % 2]) for n in range(1000)]
    scores = 1 + 0.4 * grades + rng.normal(0, 0.3, 1000)

    alone = Decision.fit(scores, grades, eyes, load_scale(), Grading())
    fused = Decision.fit(scores, grades, eyes, load_scale(), Grading(fuse_eyes=True))

    kappas = [
        quadratic_kappa(grades, d.grades(d.fuse(scores, eyes)))
        for d in (Decision.fixed(load_scale()), alone, fused)
    ]
    assert kappas[0] + 0.1 < kappas[1] < kappas[2] - 0.03
    assert fused.fuse(np.array([1.0, 3.0, 2.0]), eyes[:3]) == pytest.approx([2, 2, 2], abs=0.11)
    assert np.mean(scores[grades >= 2] >= alone.screening.threshold) == pytest.approx(
        0.9, abs=0.003
    )
    assert alone.screening.probability(scores).mean() == pytest.approx(
        np.mean(grades >= 2), abs=0.005
    )


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9)), min_size=2, max_size=40))
def test_the_roc_curve_is_scikit_learns_without_the_points_on_a_line(rows):
    positive, scores = np.transpose(rows)
    assume(len({*positive}) == 2)
    curve = roc_points(positive == 1, scores / 3)
    theirs = np.transpose(metrics.roc_curve(positive, scores, drop_intermediate=False)[:2])
    ours = np.c_[curve.x, curve.y]
    assert all(np.isclose(theirs, point).all(axis=1).any() for point in ours)
    assert (ours[0].tolist(), ours[-1].tolist()) == ([0, 0], [1, 1])
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(metrics.roc_auc_score(positive, scores))
