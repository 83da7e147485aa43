"""Runs a trained network as fast as the device allows."""

import copy
import gc
import weakref
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from lcl_core.data.items import PreparedPhoto
from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.picture import PhotoInput, Picture, Preprocessing
from lcl_core.imaging.stream import pictures
from lcl_core.models.encoder import Embedder
from lcl_core.support.parallel import ahead, batched
from lcl_core.training.runtime import Runtime


def fold_batch_norm(network: nn.Module) -> nn.Module:
    """An equivalent in evaluation mode, with each batch norm folded into its convolution."""
    from torch.fx.experimental.optimization import fuse

    network.eval()
    if not any(type(module) is nn.BatchNorm2d for module in network.modules()):
        return network
    try:
        return fuse(network, inplace=True)
    except (ValueError, TypeError, RuntimeError):
        # A network whose control flow depends on its input cannot be traced, and runs as it is.
        return network


class FrozenEmbedder:
    """An embedder for inference: a copy, unless the original is needed no more."""

    _encoders: "weakref.WeakSet[nn.Module]" = weakref.WeakSet()

    def __init__(self, embedder: Embedder, runtime: Runtime, in_place: bool = False) -> None:
        # A traced network refers to itself, so earlier ones hold their weights until a collection.
        if self._encoders:
            gc.collect()
        self.runtime = runtime
        self.network = (
            (embedder if in_place else copy.deepcopy(embedder)).eval().requires_grad_(False)
        )
        self.network.encoder = fold_batch_norm(self.network.encoder)  # type: ignore[assignment]
        runtime.place(self.network)
        self._encoders.add(self.network.encoder)

    def batch_size(self, size: int) -> int:
        """Small on a CPU, whose cache then holds the activations."""
        pixels = 1 << 19 if self.runtime.device.type == "cpu" else 1 << 24
        return max(1, pixels // size**2)

    @torch.inference_mode()
    def __call__(self, pixels: Sequence[NDArray[np.uint8]]) -> NDArray[np.float32]:
        with self.runtime.autocast():
            features = self.network(self.runtime.images(np.stack(pixels)))
        return np.asarray(features.cpu().numpy())

    def embed(self, items: Sequence[PreparedPhoto]) -> NDArray[np.float32]:
        if not items:
            return np.zeros((0, self.network.width), np.float32)
        length = self.batch_size(len(items[0].pixels()))
        pixels = ahead(
            PreparedPhoto.pixels, items, threads=1 if self.runtime.device.type == "cpu" else 4
        )
        return np.concatenate([self(batch) for batch in batched(pixels, length)])

    def stream(
        self, photographs: Sequence[PhotoInput], preprocessing: Preprocessing, title: str
    ) -> Iterator[tuple[Picture | BadPhoto, NDArray[np.float32]]]:
        """Each photograph, prepared, with its features. Those of a bad one are NaN."""
        nothing = np.full(self.network.width, np.nan, np.float32)
        length = self.batch_size(preprocessing.size)
        for batch in batched(pictures(photographs, preprocessing, title), length):
            usable = [each.pixels for each in batch if isinstance(each, Picture)]
            features = iter(self(usable) if usable else ())
            for each in batch:
                yield each, next(features) if isinstance(each, Picture) else nothing
