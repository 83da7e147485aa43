"""Which network an encoder is, and the weights that it starts from."""

from pathlib import Path

from pydantic import Field, PositiveFloat

from lcl_core.options import Options

HUB = "hf-hub:"


class EncoderStart(Options):
    #: A timm model name, or `hf-hub:OWNER/NAME`.
    architecture: str = Field("resnet18.tv_in1k", pattern=rf"^([\w.-]+|{HUB}[\w.@/-]+)$")
    pretrained: bool = True
    #: A weight file or a name on the hub, in place of timm's weights.
    weights: Path | None = None
    mean: tuple[float, float, float] | None = None
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    #: Layers to leave out, by timm's names. A shallow network affords more pixels and steps.
    without: list[str] = []
    #: Whether the network sees each pixel's contrast to its surroundings, in place of its colour.
    flatten_lighting: bool = False

    def without_effect(self) -> dict[str, str]:
        return {"pretrained": "encoder.weights gives the weights"} if self.weights else {}

    @property
    def on_hub(self) -> bool:
        return self.architecture.startswith(HUB) or str(self.weights).startswith(HUB)
