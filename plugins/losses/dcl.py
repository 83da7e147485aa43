"""Decoupled contrastive learning (Yeh et al. 2022)."""

from pydantic import PositiveFloat
from torch import Tensor

from lcl_core import options
from lcl_core.interfaces.losses import Loss

from .nt_xent import similarities


class Dcl(Loss):
    """NT-Xent without the partner in the denominator, which suits small batches."""

    class Options(options.Options):
        temperature: PositiveFloat = 0.1

    options: Options

    def __call__(self, first: Tensor, second: Tensor) -> Tensor:
        positive, negatives = similarities(first, second, self.options.temperature)
        return (negatives.logsumexp(dim=1) - positive).mean()
