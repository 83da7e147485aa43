"""The latent factor model of Abbas and Sivaswamy."""

from .estimator import LatentFactorClassifier

__all__ = ["LatentFactorClassifier"]
