"""Teaches each cell of the feature map which lesions the detector finds in it."""

from typing import Self

from pydantic import model_validator
from torch import Tensor
from torch.nn import functional

from lcl_core import options
from lcl_core.interfaces.losses import MapLoss
from lcl_core.options import Probability


class LesionMap(MapLoss):
    """Cross entropy between each cell's prediction and the detected lesions, class by class."""

    class Options(options.Options):
        #: The target rises from 0 to 1 between these two scores of the detector.
        doubtful: Probability = 0.3
        sure: Probability = 0.9

        @model_validator(mode="after")
        def _in_order(self) -> Self:
            if self.doubtful >= self.sure:
                raise ValueError("doubtful must be below sure.")
            return self

    options: Options

    def __call__(self, logits: Tensor, scores: Tensor, /) -> Tensor:
        doubtful, sure = self.options.doubtful, self.options.sure
        targets = ((scores - doubtful) / (sure - doubtful)).clamp(0, 1)
        return functional.binary_cross_entropy_with_logits(logits, targets)
