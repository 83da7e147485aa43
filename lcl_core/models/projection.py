"""The projection head between an encoder and a loss on embeddings."""

from typing import TYPE_CHECKING, Literal

from pydantic import PositiveInt

from lcl_core.options import Options

if TYPE_CHECKING:
    from torch import nn


class Projection(Options):
    #: A width, `same` for the encoder's, or null for a single layer.
    hidden: PositiveInt | Literal["same"] | None = "same"
    out: PositiveInt = 128
    final_relu: bool = False

    def create(self, width: int) -> "nn.Module":
        """From (n, width) features to (n, out) embeddings."""
        from torch import nn

        hidden = width if self.hidden == "same" else self.hidden
        layers: list[nn.Module] = [nn.Linear(width, hidden), nn.ReLU()] if hidden else []
        layers.append(nn.Linear(hidden or width, self.out))
        return nn.Sequential(*layers, nn.ReLU() if self.final_relu else nn.Identity())
