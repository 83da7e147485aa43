"""The normalised, temperature-scaled cross entropy (Huang et al. 2021, equation 1)."""

from typing import Literal

import torch
from pydantic import PositiveFloat
from torch import Tensor
from torch.nn import functional

from lcl_core import options
from lcl_core.interfaces.losses import Loss


class NtXent(Loss):
    """Each of the 2n views must pick its partner from the 2n - 1 others."""

    class Options(options.Options):
        temperature: PositiveFloat = 0.07
        reduction: Literal["mean", "sum"] = "mean"

    options: Options

    def __call__(self, first: Tensor, second: Tensor) -> Tensor:
        positive, negatives = similarities(first, second, self.options.temperature)
        terms = torch.logaddexp(positive, negatives.logsumexp(dim=1)) - positive
        return terms.mean() if self.options.reduction == "mean" else terms.sum()


def similarities(first: Tensor, second: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
    """Scaled cosines: (2n,) to the partner, and (2n, 2n) with -inf for a view and its partner."""
    unit = functional.normalize(torch.cat([first, second]), dim=1)
    positive = (unit * unit.roll(len(first), dims=0)).sum(dim=1) / temperature
    same_pair = torch.eye(len(first), dtype=torch.bool, device=unit.device).repeat(2, 2)
    return positive, (unit @ unit.T / temperature).masked_fill(same_pair, -torch.inf)
