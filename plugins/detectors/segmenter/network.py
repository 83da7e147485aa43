"""The segmenter's network."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lcl_core.toolkit.networks import create_network

#: Pixels of the input for each cell of the output.
STRIDE = 2
#: Few cells hold a lesion, so the network starts out saying so.
_FIRST_LOGIT = -5.0


class Network(nn.Module):
    """Three stages of a ResNet-18 and a narrow top-down path, to a logit for each class."""

    def __init__(self, classes: int, blocks: int, pretrained: bool = False) -> None:
        super().__init__()
        resnet = create_network("resnet18.tv_in1k", pretrained)
        self.stem = nn.Sequential(resnet.conv1, resnet.bn1, resnet.act1)
        self.pool = resnet.maxpool
        self.stages = nn.ModuleList(
            stage[:blocks] for stage in (resnet.layer1, resnet.layer2, resnet.layer3)
        )
        self.sideways = nn.ModuleList(nn.Conv2d(width, 32, 1) for width in (64, 128, 256))
        self.merges = nn.ModuleList([_convolution(32, 16), _convolution(32, 32)])
        self.detail = nn.Conv2d(64, 16, 1)
        self.head = nn.Sequential(_convolution(16, 16), nn.Conv2d(16, classes, 1))
        nn.init.constant_(self.head[1].bias, _FIRST_LOGIT)  # type: ignore[arg-type]

    def forward(self, images: Tensor) -> Tensor:
        """From (n, 3, h, w) of `contrast`, between 0 and 1, to (n, classes, h / 2, w / 2)."""
        stem = self.stem((images - 128 / 255) * (255 / 24))
        features, levels = self.pool(stem), []
        for stage, sideways in zip(self.stages, self.sideways, strict=True):
            features = stage(features)
            levels.append(sideways(features))
        merged = levels.pop()
        for merge in reversed(self.merges):
            merged = merge(_doubled(merged) + levels.pop())
        return self.head(torch.relu(_doubled(merged) + self.detail(stem)))


class Mirrored(nn.Module):
    """The mean of a network's logits over a picture's four mirror images."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        logits = self.network(images)
        for axes in ((2,), (3,), (2, 3)):
            logits = logits + self.network(images.flip(axes)).flip(axes)
        return logits / 4


def _convolution(inputs: int, outputs: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _doubled(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2.0, mode="nearest")
