"""Encoders: a timm network with its input normalisation."""

import math
from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn

from lcl_core.errors import LclError
from lcl_core.models.folder import ModelFolder, under
from lcl_core.models.foreign import load_strictly, read_checkpoint
from lcl_core.models.lighting import flattened
from lcl_core.models.networks import create_network
from lcl_core.models.start import EncoderStart
from lcl_core.models.translation import translated
from lcl_core.models.weight_files import completed
from lcl_core.training.host import throwaway_weights


class Encoder(nn.Module):
    """From (n, 3, height, width) images between 0 and 1 to (n, width, rows, columns) features."""

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        architecture: str,
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
        pretrained: bool = False,
        without: Sequence[str] = (),
        flatten_lighting: bool = False,
    ) -> None:
        super().__init__()
        self.network = create_network(architecture, pretrained)
        usual = self.network.pretrained_cfg
        self.spec: dict[str, Any] = {
            "architecture": architecture,
            "mean": list(mean or usual["mean"]),
            "std": list(std or usual["std"]),
        }
        for name in ("mean", "std"):
            self.register_buffer(
                name, torch.tensor(self.spec[name]).view(3, 1, 1), persistent=False
            )
        self.width: int = self.network.num_features
        self._prefix_tokens: int | None = getattr(self.network, "num_prefix_tokens", None)
        self._channels_last = getattr(self.network, "output_fmt", "") == "NHWC"
        self._flattens = flatten_lighting
        if flatten_lighting:
            self.spec["flatten_lighting"] = True
        self._leave_out(without)

    @classmethod
    def start(cls, config: EncoderStart) -> Self:
        """Random weights, where it has any, come from torch's global generator."""
        if config.on_hub or (config.weights and not (config.mean and config.std)):
            config = completed(config, config.model_dump(exclude_defaults=True).keys())
        pretrained = config.pretrained and config.weights is None
        network = config.architecture, config.mean, config.std, pretrained
        encoder = cls(*network, flatten_lighting=config.flatten_lighting)
        if config.weights:
            encoder.load_without_head(read_checkpoint(config.weights)[0], config.weights)
        encoder._leave_out(config.without)
        return encoder

    @classmethod
    def load(cls, folder: ModelFolder, weights: dict[str, Tensor] | None = None) -> Self:
        """From an encoder's folder or a grader's."""
        with throwaway_weights():
            encoder = cls(**folder["encoder"])
        load_strictly(encoder.network, under("encoder.", weights or folder.weights()), folder.path)
        return encoder

    def load_without_head(self, weights: dict[str, Tensor], where: object) -> None:
        load_strictly(self.network, translated(weights, self.network), where)

    def freeze(self, layers: Sequence[str]) -> None:
        for name in layers:
            self._layer(name, "pretrain.frozen").requires_grad_(False)

    def _layer(self, name: str, key: str) -> nn.Module:
        known = {name: layer for name, layer in self.network.named_modules() if name}
        if name not in known:
            outer = [each for each, _ in self.network.named_children()]
            raise LclError(
                f"{key}: {self.spec['architecture']} has no layer '{name}'. "
                f"Its outermost are {', '.join(outer)}. For none: --set '{key}=[]'."
            )
        return known[name]

    def _leave_out(self, layers: Sequence[str]) -> None:
        if not layers:
            return
        for name in layers:
            self._layer(name, "encoder.without")
            self.network.set_submodule(name, nn.Identity())
        self.spec["without"] = list(layers)
        blank = torch.zeros(1, *self.network.pretrained_cfg["input_size"])
        try:
            with torch.no_grad():
                self.width = self.eval()(blank).shape[1]
        except (RuntimeError, TypeError, ValueError) as error:
            raise LclError(
                f"encoder.without: {self.spec['architecture']} does not run without "
                f"{', '.join(layers)}. Leave out its last stages, or blocks that keep the shape."
            ) from error
        self.train()

    def weights(self) -> dict[str, Tensor]:
        return {f"encoder.{name}": each for name, each in self.network.state_dict().items()}

    def forward(self, images: Tensor) -> Tensor:
        if self._flattens:
            images = flattened(images)
        features: Tensor = self.network.forward_features((images - self.mean).div_(self.std))
        if self._prefix_tokens is not None:
            tokens = features[:, self._prefix_tokens :]
            side = math.isqrt(tokens.shape[1])
            return tokens.transpose(1, 2).unflatten(2, (side, side))
        return features.permute(0, 3, 1, 2) if self._channels_last else features


class Embedder(nn.Module):
    """One feature vector for each image."""

    def __init__(self, encoder: Encoder, pooling: str = "mean", mirror: bool = False) -> None:
        super().__init__()
        self.encoder, self.pooling, self.mirror = encoder, pooling, mirror
        self.width = encoder.width * len(pooling.split("-"))

    @classmethod
    def load(cls, folder: ModelFolder, weights: dict[str, Tensor] | None = None) -> Self:
        """A grader's folder says how it pools; an encoder's takes the mean."""
        encoder = Encoder.load(folder, weights)
        return cls(
            encoder, **{k: folder[k] for k in ("pooling", "mirror") if folder.kind == "grader"}
        )

    def forward(self, images: Tensor) -> Tensor:
        features = self.pool(self.encoder(images))
        if self.mirror and not self.training:
            return (features + self.pool(self.encoder(images.flip(3)))) / 2
        return features

    def pool(self, maps: Tensor) -> Tensor:
        pools: dict[str, Any] = {"mean": torch.mean, "max": torch.amax}
        maps = maps.float()
        return torch.cat([pools[name](maps, (2, 3)) for name in self.pooling.split("-")], dim=1)
