"""A class's posterior draws, and the Monte Carlo score of new patches under them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .gibbs import Array, Sampler

_PATCHES_AT_ONCE = 512


@dataclass(frozen=True)
class Posterior:
    theta: NDArray[np.floating]  # (draws, q, L)
    xi: NDArray[np.floating]  # (draws, channels, L, k)
    mean: NDArray[np.floating]  # (draws, channels, k)
    variances: NDArray[np.floating]  # (draws, q)

    @classmethod
    def sample(
        cls,
        data: NDArray[np.floating],
        atoms: int,
        factors: int,
        burn_in: int,
        draws: int,
        rng: np.random.Generator,
    ) -> Self:
        sampler = Sampler(data, rng)
        state, kept = sampler.start(atoms, factors), []
        for sweep in range(burn_in + draws):
            sampler.sweep(state)
            if sweep >= burn_in:
                kept.append((state.theta, state.xi, state.mean, state.variances))
        return cls(*(np.array(each, np.float32) for each in zip(*kept, strict=True)))

    def thinned(self, draws: int) -> "Posterior":
        chosen = np.unique(np.linspace(0, len(self.theta) - 1, draws).round().astype(int))
        return Posterior(*(each[chosen] for each in vars(self).values()))

    def gaussian(self, channel: int, floor: float = 0.0) -> tuple[Array, Array]:
        """The mean and the (q, q) covariance of a new patch, over all draws."""
        loadings = (self.theta @ self.xi[:, channel]).astype(float)
        means = np.einsum("dqk,dk->dq", loadings, self.mean[:, channel])
        spread = np.vstack([np.sqrt(2) * np.concatenate(loadings.mT), means - means.mean(axis=0)])
        noise = np.diag(self.variances.mean(axis=0) + floor)
        return means.mean(axis=0), spread.T @ spread / len(means) + noise


class Scorer:
    """log mean over the draws of N(y; loadings @ mean, 2 loadings @ loadings.T + noise).

    By the Woodbury identity a draw needs only a patch's projection on k directions, which
    one matrix product gives for all draws.
    """

    def __init__(
        self, posterior: Posterior, floor: float = 0.0, dtype: DTypeLike = np.float32
    ) -> None:
        theta, xi, mean, variances = (each.astype(float) for each in vars(posterior).values())
        self._draws, pixels, _ = theta.shape
        noise = 1 / (variances + floor)
        weighted = theta * noise[..., None]
        inner = np.eye(xi.shape[-1]) / 2 + xi.mT @ (theta.mT @ weighted)[:, None] @ xi
        root = np.linalg.cholesky(inner)
        whiten = np.linalg.solve(root, xi.mT)  # (draws, channels, k, L)
        means = (xi @ mean[..., None])[..., 0] @ theta.mT  # (draws, channels, q)
        # Patches are taken from the class's mean first, so that single precision suffices.
        centre = means.mean(axis=0)
        offsets = means - centre
        log_determinant = 2 * np.log(np.sqrt(2) * root.diagonal(0, -2, -1)).sum(axis=-1)
        log_determinant -= np.log(noise).sum(axis=1)[:, None]
        constant = (
            pixels * np.log(2 * np.pi) + log_determinant + (offsets**2 @ noise[..., None])[..., 0]
        )
        loadings = (whiten @ weighted.mT[:, None]).swapaxes(0, 1)  # (channels, draws, k, q)

        def kept(array: Array) -> NDArray[Any]:
            return np.ascontiguousarray(array, dtype)

        self._centre, self._noise, self._constant = kept(centre), kept(noise), constant.T
        self._loadings = kept(loadings.reshape(len(centre), -1, pixels))
        self._shifts = kept((loadings @ offsets.swapaxes(0, 1)[..., None]).reshape(len(centre), -1))
        self._cross = kept((offsets * noise[:, None]).swapaxes(0, 1))

    def __call__(self, data: NDArray[np.floating]) -> Array:
        """From (n, channels, q) to (n, channels)."""
        scores = np.empty(data.shape[:2])
        for start in range(0, len(data), _PATCHES_AT_ONCE):
            rows = slice(start, start + _PATCHES_AT_ONCE)
            for channel in range(data.shape[1]):
                scores[rows, channel] = self._score(data[rows, channel], channel)
        return scores

    def _score(self, patches: NDArray[np.floating], channel: int) -> Array:
        centred = np.subtract(patches, self._centre[channel], dtype=self._centre.dtype)
        explained = centred @ self._loadings[channel].T
        explained -= self._shifts[channel]
        explained = explained.reshape(len(patches), self._draws, -1)
        distance = -2 * (centred @ self._cross[channel].T)
        distance += np.square(centred, out=centred) @ self._noise.T
        distance -= np.einsum("ndk,ndk->nd", explained, explained)
        logs = -(distance + self._constant[channel]) / 2
        peak = logs.max(axis=1)
        return np.asarray(peak + np.log(np.exp(logs - peak[:, None]).mean(axis=1)))


def mahalanobis_table(posteriors: list[Posterior], floor: float) -> Array:
    """Between class means: the two one-way distances, averaged, and then over the channels."""
    channels = posteriors[0].mean.shape[1]
    table = np.zeros((len(posteriors),) * 2)
    for channel in range(channels):
        gaussians = [each.gaussian(channel, floor) for each in posteriors]
        means = np.array([mean for mean, _ in gaussians])
        for row, (mean, covariance) in enumerate(gaussians):
            apart = (means - mean).T
            table[row] += np.sqrt((apart * np.linalg.solve(covariance, apart)).sum(axis=0))
    return (table + table.T) / 2 / channels
