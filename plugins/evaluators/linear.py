"""Linear evaluation: ridge regression on frozen features."""

from collections.abc import Mapping

from pydantic import Field, PositiveFloat
from torch import Tensor, nn

from lcl_core import options
from lcl_core.interfaces.evaluators import Evaluator, Fit, Labelled
from lcl_core.training.runtime import Job

from .ridge import fit_ridge, spreads
from .shared import LinearHead, Selection


class Linear(Evaluator):
    """One output on standardised frozen features, fitted by least squares with a penalty."""

    class Options(options.Options):
        penalties: list[PositiveFloat] = Field([10 ** (n / 2) for n in range(11)], min_length=1)
        #: How the penalty is chosen. Cross-validation learns from validation labels too.
        select: Selection = "cross-validation"

    options: Options

    def fit(self, data: Labelled, job: Job) -> Fit:
        return fit_ridge(data, self.options.penalties, self.options.select, spreads)

    def head(self, weights: Mapping[str, Tensor]) -> nn.Module:
        return LinearHead(weights)
