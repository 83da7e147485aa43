"""Gibbs sampling for one class.

Channel j of patch i, with q pixels: y_ij = theta @ xi_j @ eta_ij + noise, noise ~ N(0, variances).
Over the channels, each factor of eta_i is N(mean, K + I), with psi integrated out; `mean` and each
entry of xi (the paper's zeta) are N(0, K). Theta has the multiplicative gamma shrinkage prior.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

#: Shapes and rates of the gamma priors.
NOISE_PRIOR, PHI_PRIOR, DELTA_PRIOR = (1.0, 0.1), (1.5, 1.5), (2.0, 1.0)


@dataclass
class State:
    theta: Array  # (q, L)
    xi: Array  # (channels, L, k)
    eta: Array  # (n, channels, k)
    mean: Array  # (channels, k)
    variances: Array  # (q,)
    phi: Array  # (q, L)
    delta: Array  # (L,)


def channel_kernel(channels: int) -> Array:
    apart = np.subtract.outer(np.arange(channels), np.arange(channels))
    return np.asarray(np.exp(-(apart**2) / 2) + 1e-5 * np.eye(channels))


class Sampler:
    def __init__(self, data: NDArray[np.floating], rng: np.random.Generator) -> None:
        """`data` is (n, channels, q). The two large products of a sweep are in its precision."""
        self._count, self._channels, pixels = data.shape
        self._rows = data.reshape(-1, pixels)
        self._squares = np.einsum("iq,iq->q", self._rows, self._rows, dtype=float)
        self._rng = rng
        kernel = channel_kernel(self._channels)
        self._kernel_precision = np.linalg.inv(kernel)
        self._eta_precision = np.linalg.inv(kernel + np.eye(self._channels))

    def start(self, atoms: int, factors: int) -> State:
        """From the data's leading singular vectors, which saves most of the burn-in."""
        count, pixels = self._rows.shape
        basis = self._rng.standard_normal((pixels, atoms + 5))
        for _ in range(4):
            basis = np.linalg.qr(self._rows.T @ (self._rows @ basis)).Q
        _, values, vectors = np.linalg.svd(self._rows @ basis, full_matrices=False)
        leading = (basis @ vectors.T * values / np.sqrt(count))[:, :atoms]
        theta = self._rng.normal(0, 1e-3, (pixels, atoms))
        theta[:, : leading.shape[1]] += leading
        # Each channel's loadings start at its own covariance, which the chain would find slowly.
        places = (self._rows @ np.linalg.pinv(theta).T).reshape(self._count, self._channels, atoms)
        centred = (places - places.mean(axis=0)).swapaxes(0, 1)
        spreads, axes = np.linalg.eigh(centred.mT @ centred / (2 * self._count))
        roots = axes * np.sqrt(spreads.clip(1e-4))[:, None] @ axes.mT
        # They are turned so that each factor means the same thing in all channels.
        white = centred @ np.linalg.inv(roots)
        left, _, right = np.linalg.svd(white.mT @ white[self._channels // 2])
        xi = roots @ left @ right @ np.eye(atoms, factors)
        return State(
            theta=theta,
            xi=xi,
            eta=np.zeros((self._count, self._channels, factors)),
            mean=(np.linalg.pinv(xi) @ places.mean(axis=0)[..., None])[..., 0],
            variances=np.maximum(self._squares / count - np.square(leading).sum(axis=1), 0.1),
            phi=np.ones((pixels, atoms)),
            delta=np.r_[1 / np.square(theta).mean(), np.ones(atoms - 1)],
        )

    def sweep(self, state: State) -> None:
        """Redraws every variable. Arrays are replaced, never changed, so draws can be kept."""
        weighted = state.theta / state.variances[:, None]
        gram = state.theta.T @ weighted
        projected = (self._rows @ weighted.astype(self._rows.dtype)).reshape(
            self._count, self._channels, -1
        )
        self._draw_eta(state, gram, projected)
        self._draw_mean(state)
        self._draw_xi(state, gram, projected)
        self._draw_theta_and_noise(state)
        self._draw_shrinkage(state)

    def _gaussian(self, precision: Array, linear: Array) -> Array:
        """Draws from N(inverse(precision) @ linear, inverse(precision)), for each column."""
        noise = np.linalg.cholesky(precision) @ self._rng.standard_normal(linear.shape)
        return np.asarray(np.linalg.solve(precision, linear + noise))

    def _draw_eta(self, state: State, gram: Array, projected: Array) -> None:
        factors = state.mean.shape[1]
        precision = np.kron(self._eta_precision, np.eye(factors))
        precision += _block_diagonal(state.xi.mT @ gram @ state.xi)
        linear = (projected.swapaxes(0, 1) @ state.xi).swapaxes(
            0, 1
        ) + self._eta_precision @ state.mean
        state.eta = self._gaussian(precision, linear.reshape(self._count, -1).T).T.reshape(
            linear.shape
        )

    def _draw_mean(self, state: State) -> None:
        precision = self._kernel_precision + self._count * self._eta_precision
        state.mean = self._gaussian(precision, self._eta_precision @ state.eta.sum(axis=0))

    def _draw_xi(self, state: State, gram: Array, projected: Array) -> None:
        """The prior ignores rotations, so along `gram`'s eigenvectors the rows are independent."""
        _, atoms, factors = state.xi.shape
        values, vectors = np.linalg.eigh(gram)
        eta = state.eta.swapaxes(0, 1)
        precision = values.clip(0)[:, None, None] * _block_diagonal(eta.mT @ eta)
        precision += np.kron(self._kernel_precision, np.eye(factors))
        linear = (vectors.T @ (projected.swapaxes(0, 1).mT @ eta)).swapaxes(0, 1)
        rotated = self._gaussian(precision, linear.reshape(atoms, -1, 1)).reshape(linear.shape)
        state.xi = vectors @ rotated.swapaxes(0, 1)

    def _draw_theta_and_noise(self, state: State) -> None:
        weights = (
            (state.eta.swapaxes(0, 1) @ state.xi.mT).swapaxes(0, 1).reshape(len(self._rows), -1)
        )
        gram, moment = weights.T @ weights, (weights.T.astype(self._rows.dtype) @ self._rows).T
        prior, noise = state.phi * np.cumprod(state.delta), 1 / state.variances[:, None]
        precision = noise[..., None] * gram
        np.einsum("qll->ql", precision)[:] += prior
        # Noise for each of the precision's two terms spares a Cholesky factor for every pixel.
        values, vectors = np.linalg.eigh(gram)
        first, second = self._rng.standard_normal((2, *prior.shape))
        linear = noise * moment + np.sqrt(prior) * first
        linear += np.sqrt(noise) * (second * np.sqrt(values.clip(0)) @ vectors.T)
        state.theta = np.linalg.solve(precision, linear[..., None])[..., 0]

        errors = self._squares + ((state.theta @ gram - 2 * moment) * state.theta).sum(axis=1)
        shape, rate = NOISE_PRIOR[0] + len(self._rows) / 2, NOISE_PRIOR[1] + errors.clip(0) / 2
        state.variances = 1 / self._rng.gamma(shape, 1 / rate)

    def _draw_shrinkage(self, state: State) -> None:
        squares, delta = np.square(state.theta), state.delta.copy()
        state.phi = self._rng.gamma(
            PHI_PRIOR[0] + 0.5, 1 / (PHI_PRIOR[1] + np.cumprod(delta) * squares / 2)
        )
        totals = (state.phi * squares).sum(axis=0)
        for atom in range(len(delta)):
            others = np.cumprod(delta)[atom:] / delta[atom]
            shape = DELTA_PRIOR[0] + len(squares) * len(others) / 2
            delta[atom] = self._rng.gamma(shape, 1 / (DELTA_PRIOR[1] + others @ totals[atom:] / 2))
        state.delta = delta


def _block_diagonal(blocks: Array) -> Array:
    count, side, _ = blocks.shape
    return np.asarray(np.einsum("jab,jm->jamb", blocks, np.eye(count)).reshape(count * side, -1))
