"""The latent factor model as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from lcl_core.interfaces.tissue_models import LEAST_PER_CLASS
from lcl_core.toolkit.basics import ahead, generator

from .gibbs import Array
from .likelihood import Posterior, Scorer
from .preparation import as_patches, channel_rows, normalised, symmetries
from .svm import StoredSvm

_SHORT_CHAIN = (10, 5)


class LatentFactorClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """One latent factor model for each class, and a cubic SVM on their scores.

    `X` is (n, side, side, 3) on a scale of 0 to 255, or the same flattened to (n, side * side * 3).
    `transform` gives the scores, (n, classes * 3). docs/tissue.md explains the parameters.
    """

    def __init__(
        self,
        atoms: int = 20,
        factors: int = 20,
        burn_in: int = 50,
        draws: int = 150,
        normalise: bool = True,
        taper: float | None = 0.18,
        dihedral: bool = True,
        noise_floor: float = 2000.0,
        standardise: bool = True,
        penalty: float = 1.0,
        random_state: Any = 0,
    ) -> None:
        self.atoms, self.factors, self.burn_in, self.draws = atoms, factors, burn_in, draws
        self.normalise, self.taper, self.dihedral = normalise, taper, dihedral
        self.noise_floor, self.standardise, self.penalty = noise_floor, standardise, penalty
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` tells which patches come from one photograph."""
        patches = as_patches(X)
        self.classes_, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
        if labels.shape != (len(patches),):
            raise ValueError(f"There are {len(patches)} patches and {labels.size} labels.")
        if len(counts) < 2 or counts.min() < LEAST_PER_CLASS:
            found = dict(zip(self.classes_.tolist(), counts.tolist(), strict=True))
            raise ValueError(
                f"Two classes with {LEAST_PER_CLASS} patches each are needed, not {found}."
            )
        seed = int(check_random_state(self.random_state).randint(2**31))
        halves = _halves(labels, groups)
        # The SVM must learn from scores of unseen patches, which two short chains provide.
        chains = [(np.ones(len(labels), bool), self.burn_in, self.draws)]
        chains += [(halves != half, *_SHORT_CHAIN) for half in (0, 1)]

        def sample(job: tuple[int, int]) -> Posterior:
            rows, burn_in, draws = chains[job[0]]
            own = patches[rows & (labels == job[1])]
            data = self._rows(symmetries(own) if self.dihedral else own)
            return Posterior.sample(
                data, self.atoms, self.factors, burn_in, draws, generator(seed, *job)
            )

        # The matrices are too small for BLAS's threads, so each chain takes a core.
        with threadpool_limits(1):
            sampled = list(ahead(sample, np.ndindex(len(chains), len(counts))))
        full, *partial = (sampled[n : n + len(counts)] for n in range(0, len(sampled), len(counts)))
        scores = np.empty((len(labels), len(counts) * 3))
        for half, posteriors in enumerate(partial):
            scorers = [Scorer(each, self.noise_floor) for each in posteriors]
            scores[halves == half] = self._scores(patches[halves == half], scorers)
        return self.restore(
            full, StoredSvm.fit(scores, labels, self.standardise, self.penalty), self.classes_
        )

    def restore(self, posteriors: list[Posterior], svm: StoredSvm, classes: NDArray[Any]) -> Self:
        self.posteriors_, self.svm_, self.classes_ = posteriors, svm, classes
        self.n_features_in_ = 3 * posteriors[0].theta.shape[1]
        self._scorers: dict[int, list[Scorer]] = {}
        return self

    def transform(
        self, X: ArrayLike, classes: Sequence[int] | None = None, draws: int | None = None
    ) -> Array:
        """`classes` picks models by their place in `classes_`; `draws` thins the posterior."""
        check_is_fitted(self, "svm_")
        patches, draws = as_patches(X), draws or self.draws
        if np.prod(patches.shape[1:]) != self.n_features_in_:
            side = round((self.n_features_in_ / 3) ** 0.5)
            raise ValueError(f"Patches are {patches.shape[1]} pixels wide, and the model's {side}.")
        if draws not in self._scorers:
            self._scorers[draws] = [
                Scorer(p.thinned(draws), self.noise_floor) for p in self.posteriors_
            ]
        scorers = self._scorers[draws]
        return self._scores(patches, [scorers[each] for each in classes] if classes else scorers)

    def predict_proba(self, X: ArrayLike, draws: int | None = None) -> Array:
        scores = self.transform(X, draws=draws)
        return self.svm_.probabilities(scores)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _rows(self, patches: NDArray[Any]) -> NDArray[np.float32]:
        rows = channel_rows(patches)
        return normalised(rows, self.taper) if self.normalise else rows

    def _scores(self, patches: NDArray[Any], scorers: list[Scorer]) -> Array:
        def score(block: NDArray[Any]) -> Array:
            rows = self._rows(block)
            return np.stack([scorer(rows) for scorer in scorers], axis=1)

        scores = np.concatenate(
            [score(b) for b in np.split(patches, range(512, len(patches), 512))]
        )
        if self.standardise:
            # What all classes agree on is the patch's contrast, not its kind.
            scores -= scores.mean(axis=1, keepdims=True)
        return scores.reshape(len(patches), -1)


def _halves(labels: NDArray[np.intp], groups: ArrayLike | None) -> NDArray[np.intp]:
    """Splits each class in two: by photograph where it has several, and otherwise by patch."""
    halves = np.zeros(len(labels), np.intp)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        kin = np.unique(rows if groups is None else np.asarray(groups)[rows], return_inverse=True)[
            1
        ]
        halves[rows] = (kin if kin.any() else np.arange(len(rows))) % 2
    return halves
