"""Losses compare the embeddings of two views, or one view's feature map with its lesions."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from lcl_core.interfaces.plugin import Plugin

if TYPE_CHECKING:
    from torch import Tensor


class Loss(Plugin):
    kind = "losses"

    @abstractmethod
    def __call__(self, first: "Tensor", second: "Tensor") -> "Tensor":
        """A scalar from two (n, d) fp32 tensors: the whole batch, gathered from all processes."""


class MapLoss(Loss):
    """Pretraining then takes one view of each window, and a detector must run first."""

    @abstractmethod
    def __call__(self, logits: "Tensor", scores: "Tensor", /) -> "Tensor":
        """A mean over views, from two (n, classes, rows, columns) fp32 tensors.

        `logits` is a linear layer's output for each cell of the feature map. `scores` has the
        detector's best score among the mined lesions of each class in that cell, or else 0.
        """
