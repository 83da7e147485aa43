"""The estimates behind `adapt` and `select`, on simulated sites."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import cohen_kappa_score

from lcl_core import LclError
from lcl_core.data.scale import load_scale
from lcl_core.data.selection import spread_over
from lcl_core.metrics.grading import quadratic_kappa
from lcl_core.models.adaptation import Sample, adapt
from lcl_core.models.decision import Decision, Grading, Screening
from lcl_core.models.ordinal import Ordinal
from lcl_core.models.rescaling import on_scale

CUTS = np.array([1.0, 1.5, 2.1, 3.0])
POINT = Screening(slope=3, intercept=-4.5, threshold=1.0, target_sensitivity=0.9)
PARENT = Decision(scale=load_scale(), cuts=CUTS.tolist(), screening=POINT)
N = 3000


def site(seed, shift=0.0, hidden=0.0):
    """The parent is right but for `shift`, and for what only the first measure shows."""
    rng = np.random.default_rng(seed)
    scores, measures = 0.3 + rng.gamma(1.5, 0.5, N), rng.gamma(2, 0.5, (N, 3))
    severity = scores + hidden * (measures[:, 0] - 1) + rng.logistic(0, 1 / 3, N)
    return np.c_[scores + shift, measures], np.searchsorted(CUTS, severity)


def adapted(terms, grades, rows, parent=PARENT, other=None, chosen=False, **grading):
    other, marks = terms if other is None else other, np.full(len(rows), chosen)
    sample = Sample(terms, other, rows, grades[rows], marks, np.arange(N))
    decision = adapt(parent, sample, Grading(**grading))
    return decision, decision.correction.apply(terms[:, 0], np.expm1(terms[:, 1:]))


def gain(count, seed, **about):
    terms, grades = site(seed, **about)
    decision, scores = adapted(terms, grades, np.arange(count))
    before, after = PARENT.grades(terms[:, 0]), decision.grades(scores)
    return np.diff([quadratic_kappa(grades[count:], each[count:]) for each in (before, after)])[0]


@pytest.mark.parametrize(
    ("count", "about", "least"),
    [
        (20, {}, -0.01),
        (160, {}, -0.005),
        (20, {"shift": 0.6}, 0.1),
        (20, {"shift": -0.6}, 0.1),
        (1000, {"hidden": 1.0}, 0.2),
    ],
)
def test_labels_do_a_right_grader_no_harm_and_mend_a_wrong_one(count, about, least):
    assert np.mean([gain(count, seed, **about) for seed in range(10)]) > least


@pytest.mark.parametrize("target", [0.8, 0.95])
@pytest.mark.parametrize("chosen", [False, True])
def test_the_operating_point_meets_its_target_even_from_chosen_photographs(target, chosen):
    terms, grades = site(0, shift=-0.4)
    rows = np.arange(600)
    if chosen:
        rows = spread_over(terms[:, 0], CUTS, 600, np.random.default_rng(0))
    decision, scores = adapted(terms, grades, rows, chosen=chosen, target_sensitivity=target)
    referred = scores >= decision.screening.threshold
    assert referred[grades >= 2].mean() == pytest.approx(target, abs=0.03)
    assert decision.screening.probability(scores).mean() == pytest.approx(
        (grades >= 2).mean(), abs=0.03
    )


@given(st.integers(0, 9999), st.integers(10, 200))
def test_whatever_the_labels_lesions_never_lower_a_grade_and_a_referable_one_is_referred(seed, n):
    rng, (terms, _) = np.random.default_rng(seed), site(seed)
    decision, _ = adapted(terms, rng.integers(rng.integers(2, 6), size=N), np.arange(n))
    assert min(decision.correction.gain, *decision.correction.weights) >= 0
    assert (np.diff(decision.cuts) > 0).all()
    assert decision.screening.slope > 0
    assert decision.screening.threshold <= decision.cuts[1]


def test_a_second_adaptation_builds_on_the_first():
    terms, grades = site(0, hidden=1.0)
    first, scores = adapted(terms, grades, np.arange(100))
    rows, again = np.arange(100, 200), np.c_[scores, terms[:, 1:]]
    _, expected = adapted(again, grades, rows, first.model_copy(update={"correction": None}))
    both = adapted(again, grades, rows, first)[0].correction
    assert both.apply(terms[:, 0], np.expm1(terms[:, 1:])) == pytest.approx(expected, abs=1e-4)


def test_the_other_eye_counts_only_as_far_as_it_tells_anything():
    (terms, grades), rows = site(0), np.arange(1000)
    stranger, _ = site(1)
    noisy, twin = (terms + np.random.default_rng(n).normal(0, 0.5, (N, 4)) ** 2 for n in (2, 3))
    assert adapted(terms, grades, rows, other=stranger, fuse_eyes=True)[0].other_eye_weight <= 0.05
    assert adapted(noisy, grades, rows, other=twin, fuse_eyes=True)[0].other_eye_weight >= 0.4
    assert adapted(noisy, grades, rows, other=twin)[0].other_eye_weight == 0


def test_the_curves_are_the_most_probable_ones():
    (terms, grades), steps = site(0, shift=0.5), np.arange(4)
    scores, passed = terms[:50, 0], grades[:50, None] > steps

    def logits(change):
        return 3 * (scores[:, None] - CUTS) * (1 + change[1]) + change[0] + change[2:]

    def loss(change):
        misfit = np.logaddexp(0, np.where(passed, -1, 1) * logits(change)).sum()
        return misfit + np.square(change / [1, 0.27, 0.7, 0.7, 0.7, 0.7]).sum() / 2

    expected = expit(logits(minimize(loss, np.zeros(6)).x))
    found = Ordinal(3, CUTS).updated(scores, grades[:50]).above(scores)
    assert found == pytest.approx(expected, abs=1e-4)


def test_the_best_cuts_match_a_search():
    curves, scores = Ordinal(3, np.array([1.0, 2.0])), np.linspace(0, 1.7, 30) ** 2
    chances = -np.diff(np.c_[np.ones(30), curves.above(scores), np.zeros(30)]).ravel()

    def kappa(cuts):
        said = np.searchsorted(cuts, scores, side="right").repeat(3)
        return cohen_kappa_score([0, 1, 2] * 30, said, weights="quadratic", sample_weight=chances)

    best = max(map(kappa, combinations(scores[12:27], 2)))
    assert kappa(curves.best_cuts(scores)) == pytest.approx(best)


@given(st.integers(0, 999), st.integers(1, 80))
def test_a_spread_has_as_many_different_rows_as_were_asked_for(seed, count):
    rng = np.random.default_rng(seed)
    assert len({*spread_over(rng.gamma(1, 0.7, 80).round(1), CUTS, count, rng)}) == count


def test_a_grades_share_of_a_spread_goes_by_the_root_of_its_number():
    scores = np.r_[np.linspace(0, 0.9, 900), np.full(100, 2.5)]
    rows = spread_over(scores, CUTS, 40, np.random.default_rng(0))
    assert (scores[rows] > 2).sum() == 10
    assert np.diff(rows[:30]).tolist() == [30] * 29


def test_a_grader_moves_to_a_scale_of_as_many_grades_or_of_two():
    scores = np.array([0, 1.2, 1.6, 3.5])
    renumbered = on_scale(PARENT, load_scale("1-5"), "m")
    assert (renumbered.grades(scores).tolist(), renumbered.scale.referable_from) == (
        [1, 2, 3, 5],
        3,
    )
    assert on_scale(PARENT, load_scale("no,yes"), "m").grades(scores).tolist() == [0, 0, 1, 1]
    with pytest.raises(LclError, match=r"m: has 5 grades .* scale has 4"):
        on_scale(PARENT, load_scale("0-3"), "m")
