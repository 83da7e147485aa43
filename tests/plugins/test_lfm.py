import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import mahalanobis
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from lcl_core.authoring.samples import patches
from lcl_plugins.tissue_models.lfm import LatentFactorClassifier, gibbs
from lcl_plugins.tissue_models.lfm.likelihood import Posterior, Scorer, mahalanobis_table
from lcl_plugins.tissue_models.lfm.svm import StoredSvm, cubic_svm

KERNEL = gibbs.channel_kernel(3)
BRIEF = {"burn_in": 5, "draws": 5, "atoms": 5, "factors": 5}


def over_channels(rng, covariance, *shape):
    return np.moveaxis(rng.standard_normal((*shape, 3)) @ np.linalg.cholesky(covariance).T, -1, 0)


def from_prior(rng, count, pixels, atoms, factors):
    def gamma(prior, shape):
        return rng.gamma(prior[0], 1 / prior[1], shape)

    phi, delta = gamma(gibbs.PHI_PRIOR, (pixels, atoms)), gamma(gibbs.DELTA_PRIOR, atoms)
    mean = over_channels(rng, KERNEL, factors)
    return gibbs.State(
        theta=rng.standard_normal(phi.shape) / np.sqrt(phi * np.cumprod(delta)),
        xi=over_channels(rng, KERNEL, atoms, factors),
        eta=mean + over_channels(rng, KERNEL + np.eye(3), count, factors).swapaxes(0, 1),
        mean=mean,
        variances=1 / gamma(gibbs.NOISE_PRIOR, pixels),
        phi=phi,
        delta=delta,
    )


def observe(rng, state):
    signal = np.einsum("ql,jlk,ijk->ijq", state.theta, state.xi, state.eta)
    return signal + rng.standard_normal(signal.shape) * np.sqrt(state.variances)


def test_the_sampler_recovers_the_mean_and_covariance():
    rng = np.random.default_rng(0)
    truth = from_prior(rng, count=3000, pixels=25, atoms=3, factors=3)
    truth.theta, truth.variances = rng.normal(0, 3, (25, 3)), rng.uniform(1, 4, 25)
    posterior = Posterior.sample(observe(rng, truth), 5, 5, 300, 100, rng)
    for channel in range(3):
        loadings = truth.theta @ truth.xi[channel]
        covariance = 2 * loadings @ loadings.T + np.diag(truth.variances)
        mean, found = posterior.gaussian(channel)
        assert (
            np.abs((mean - loadings @ truth.mean[channel]) / np.sqrt(covariance.diagonal())).max()
            < 0.08
        )
        assert np.linalg.norm(found - covariance) / np.linalg.norm(covariance) < 0.1
    # A spare factor can take over one pixel's noise, so that alone is not identified.
    assert np.percentile(np.abs(posterior.variances.mean(axis=0) / truth.variances - 1), 80) < 0.05


def test_the_sampler_keeps_the_joint_distribution():
    """Geweke's check: sweeping, then redrawing the data, must leave the prior as it is.

    Many short chains from the prior stand in for one long one, so the draws are independent.
    """
    rng = np.random.default_rng(1)

    def statistics(state, data):
        signal = np.einsum("ql,jlk,ijk->ijq", state.theta, state.xi, state.eta)
        residuals = np.square(data - signal) / state.variances
        priors = np.square(state.theta) * state.phi * np.cumprod(state.delta)
        return [
            *(state.theta[0, 0], state.theta[1, 1], state.xi[0, 0, 0], state.xi[2, 1, 0]),
            *(state.xi[0, 0, 1] * state.xi[1, 0, 1], np.square(state.xi).sum(), *state.delta),
            *(
                state.mean[1, 0],
                np.square(state.mean).sum(),
                np.square(state.eta - state.mean).sum(),
            ),
            *(state.eta[0, 0, 0] * state.eta[0, 1, 0], state.variances[0], state.phi.sum()),
            *(residuals.sum(), priors.sum()),
        ]

    forward, chained = [], []
    for _ in range(1200):
        state = from_prior(rng, count=2, pixels=3, atoms=2, factors=2)
        forward.append(statistics(state, observe(rng, state)))
        state = from_prior(rng, count=2, pixels=3, atoms=2, factors=2)
        for _ in range(6):
            data = observe(rng, state)
            gibbs.Sampler(data, rng).sweep(state)
        chained.append(statistics(state, data))
    assert stats.ks_2samp(forward, chained).pvalue.min() > 0.001


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-8), (np.float32, 0.02)])
@pytest.mark.parametrize("floor", [0, 50])
def test_the_fast_score_is_scipys_dense_gaussian(dtype, tolerance, floor):
    data = patches(side=9)[0].transpose(0, 3, 1, 2).reshape(-1, 3, 81).astype(float)
    posterior = Posterior.sample(data[::3], 6, 4, 10, 5, np.random.default_rng(0))
    theta, xi, mean, variances = (each.astype(float) for each in vars(posterior).values())
    scores = Scorer(posterior, floor, dtype)(data[:12])
    for channel in range(3):
        logs = []
        for draw, loadings in enumerate(theta @ xi[:, channel]):
            covariance = 2 * loadings @ loadings.T + np.diag(variances[draw] + floor)
            logs.append(
                stats.multivariate_normal(loadings @ mean[draw, channel], covariance).logpdf(
                    data[:12, channel]
                )
            )
        assert scores[:, channel] == pytest.approx(
            logsumexp(logs, axis=0) - np.log(5), abs=tolerance
        )


def test_the_distance_table_is_scipys():
    first, second = LatentFactorClassifier(**BRIEF).fit(*patches(side=7)).posteriors_[:2]
    pairs = [(first.gaussian(channel), second.gaussian(channel)) for channel in range(3)]
    one_way = [mahalanobis(a[0], b[0], np.linalg.inv(each[1])) for a, b in pairs for each in (a, b)]
    assert mahalanobis_table([first, second], 0) == pytest.approx(
        np.mean(one_way) * (1 - np.eye(2))
    )


@pytest.mark.parametrize("standardise", [True, False])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_stored_svm_predicts_as_scikit_learn_does(standardise, classes):
    labels = np.arange(60) % classes
    scores = np.random.default_rng(0).normal(size=(60, 4)) + labels[:, None]
    margins = np.transpose(
        [
            cubic_svm(standardise, 1).fit(scores, labels == c).decision_function(scores)
            for c in range(classes)
        ]
    )
    expected = LogisticRegression(C=0.3, max_iter=1000).fit(margins, labels).predict_proba(margins)
    assert StoredSvm.fit(scores, labels, standardise, 1).probabilities(scores) == pytest.approx(
        expected, abs=1e-6
    )


def test_it_is_a_scikit_learn_estimator_with_any_names_and_size():
    pixels, labels = patches(side=12)
    names, flat = np.array(["dark", "bright", "plain"])[labels], pixels.reshape(len(pixels), -1)
    model = LatentFactorClassifier(**BRIEF)
    assert cross_val_score(model, flat, names, cv=2).min() > 0.9
    first, second = (clone(model).fit(pixels, names).transform(pixels) for _ in range(2))
    assert first.shape == (72, 9)
    assert (first == second).all()


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("level", [0, 128])
def test_constant_patches_give_finite_results(raw, level):
    settings = {"normalise": False, "noise_floor": 0, "standardise": False} if raw else {}
    constant = np.full((8, 5, 5, 3), level, np.uint8)
    model = LatentFactorClassifier(burn_in=20, draws=5, **settings).fit(constant, [0, 1] * 4)
    assert np.isfinite(model.predict_proba(np.concatenate([constant, patches(side=5)[0]]))).all()


@pytest.mark.parametrize(
    ("pixels", "labels", "message"),
    [
        (np.zeros((8, 5, 5, 3)), [0] * 8, "Two classes"),
        (np.zeros((8, 5, 5, 3)), [0] * 7 + [1], "4 patches each"),
        ([np.zeros((5, 5, 3)), np.zeros((7, 7, 3))], [0, 1], "one size"),
        (np.full((8, 5, 5, 3), np.nan), [0, 1] * 4, "not finite"),
    ],
)
def test_unusable_patches_are_refused(pixels, labels, message):
    with pytest.raises(ValueError, match=message):
        LatentFactorClassifier().fit(pixels, labels)
