"""Ridge regression with an RBF kernel, on frozen features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from lcl_core import options
from lcl_core.interfaces.evaluators import Evaluator, Fit, Labelled
from lcl_core.toolkit.basics import generator
from lcl_core.toolkit.networks import apply_head, under
from lcl_core.training.runtime import Job

from .ridge import fit_ridge, spreads
from .shared import LinearHead, Selection

#: Directions of the centres' kernel matrix below this are rounding noise, as copies give.
_LEAST_EIGENVALUE = 1e-4


class Kernel(Evaluator):
    """One output on how alike a photograph's frozen features are to the labelled ones'."""

    class Options(options.Options):
        #: The kernel is exp(-sharpness) at the mean squared distance of standardised features.
        sharpness: PositiveFloat = 0.5
        penalties: list[PositiveFloat] = Field([10 ** (n / 2) for n in range(-6, 3)], min_length=1)
        #: Past this many labels a random subset serves as centres, which bounds time and memory.
        centres: PositiveInt = 3000
        select: Selection = "cross-validation"

    options: Options

    def fit(self, data: Labelled, job: Job) -> Fit:
        return self.fit_blocks(data, job, [data.features.shape[1]])

    def fit_blocks(self, data: Labelled, job: Job, widths: Sequence[int]) -> Fit:
        """The features are blocks of these widths, and each counts the same in a distance."""
        features, chosen = data.features, self.options
        blocks = np.hsplit(features, np.cumsum(widths)[:-1])
        share = 2 * len(blocks) / chosen.sharpness
        scale = np.concatenate([spreads(b) * np.sqrt(share * b.shape[1]) for b in blocks])
        rows = generator(job.seed, "centres").permutation(len(features))[: chosen.centres]
        basis = {"mean": features.mean(axis=0), "scale": scale, "centres": features[rows]}
        stored = {name: torch.tensor(each).float() for name, each in basis.items()}
        kernel = apply_head(_RbfKernel(stored), features)

        # Nyström's features: with every photograph a centre, their ridge is the exact kernel one.
        values, vectors = np.linalg.eigh(kernel[rows].astype(np.float64))
        kept = values > _LEAST_EIGENVALUE
        whitening = torch.tensor(vectors[:, kept] / np.sqrt(values[kept])).float()
        whitened = replace(data, features=kernel @ whitening.numpy())
        fit = fit_ridge(whitened, chosen.penalties, chosen.select, lambda _: 1.0)
        head = {"weight": fit.head["weight"] @ whitening.T, "bias": fit.head["bias"]}
        return replace(fit, head=stored | {f"linear.{n}": each for n, each in head.items()})

    def head(self, weights: Mapping[str, Tensor]) -> nn.Module:
        return nn.Sequential(_RbfKernel(weights), LinearHead(under("linear.", dict(weights))))


class _RbfKernel(nn.Module):
    mean: Tensor
    scale: Tensor
    centres: Tensor
    lengths: Tensor

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.register_buffer("mean", weights["mean"])
        self.register_buffer("scale", weights["scale"])
        self.register_buffer("centres", (weights["centres"] - self.mean) / self.scale)
        self.register_buffer("lengths", self.centres.square().sum(dim=1))

    def forward(self, features: Tensor) -> Tensor:
        points = (features - self.mean) / self.scale
        own_lengths = points.square().sum(dim=1, keepdim=True)
        return (2 * points @ self.centres.T - own_lengths - self.lengths).exp()
