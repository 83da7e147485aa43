"""Which network an encoder is, and the weights that it starts from."""

from pathlib import Path

from pydantic import (
    Field,
    PositiveFloat,
)

from lcl_core.options import Options


class EncoderStart(Options):
    #: A timm model name.
    architecture: str = Field("resnet18.tv_in1k", pattern=r"^[\w.-]+$")
    pretrained: bool = True
    #: A state dict or safetensors file, in place of timm's weights.
    weights: Path | None = None
    mean: tuple[float, float, float] | None = None
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
