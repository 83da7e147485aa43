"""Variance-invariance-covariance regularisation (Bardes et al. 2022)."""

from pydantic import NonNegativeFloat
from torch import Tensor

from lcl_core import options
from lcl_core.interfaces.losses import Loss


class Vicreg(Loss):
    """Pulls partners together, and keeps each dimension spread out and uncorrelated."""

    class Options(options.Options):
        invariance: NonNegativeFloat = 25.0
        variance: NonNegativeFloat = 25.0
        covariance: NonNegativeFloat = 1.0

    options: Options

    def __call__(self, first: Tensor, second: Tensor) -> Tensor:
        distance = (first - second).square().mean()
        return self.options.invariance * distance + self._spread(first) + self._spread(second)

    def _spread(self, embeddings: Tensor) -> Tensor:
        centred = embeddings - embeddings.mean(dim=0)
        covariance = centred.T @ centred / (len(centred) - 1)
        variances = covariance.diagonal()
        collapse = (1 - (variances + 1e-4).sqrt()).relu().mean()
        correlation = (covariance - variances.diag()).square().sum() / len(variances)
        return self.options.variance * collapse / 2 + self.options.covariance * correlation
