"""Losses compare the embeddings of two views."""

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
