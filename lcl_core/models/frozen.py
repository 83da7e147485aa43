"""Runs a trained network as fast as the device allows."""

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from lcl_core.data.items import PreparedPhoto
from lcl_core.imaging.decode import BadPhoto
from lcl_core.models.encoder import Embedder
from lcl_core.support.parallel import ahead, batched
from lcl_core.training.runtime import Runtime

Item = TypeVar("Item")


def fold_batch_norm(network: nn.Module) -> nn.Module:
    """An equivalent in evaluation mode, with each batch norm folded into its convolution."""
    network.eval()
    if not (pairs := _foldable(network)):
        return network
    tensors = {id(each): each for each in (*network.parameters(), *network.buffers())}
    folded = copy.deepcopy(network, tensors)
    for convolution, norm in pairs:
        layers: Any = map(network.get_submodule, (convolution, norm))
        folded.set_submodule(convolution, nn.utils.fuse_conv_bn_eval(*layers))
        folded.set_submodule(norm, nn.Identity())
    return folded


def _foldable(network: nn.Module) -> list[tuple[str, str]]:
    """The names of each convolution, and of the batch norm that alone takes its output."""
    from torch.fx import Tracer

    layers = dict(network.named_modules())
    if not any(type(layer) is nn.BatchNorm2d for layer in layers.values()):
        return []
    try:
        # A trace refers to itself and lingers until a collection, so it gets no real weights.
        hollow = {id(p): nn.Parameter(p.detach().to("meta")) for p in network.parameters()}
        nodes = Tracer().trace(copy.deepcopy(network, hollow)).nodes
    except (ValueError, TypeError, RuntimeError, AssertionError):
        # A network whose control flow depends on its input cannot be traced, and runs as it is.
        return []
    calls = {node: str(node.target) for node in nodes if node.op == "call_module"}
    counts = Counter(calls.values())
    once = {node: layers[name] for node, name in calls.items() if counts[name] == 1}
    return [
        (calls[source], calls[node])
        for node, layer in once.items()
        if type(layer) is nn.BatchNorm2d and layer.track_running_stats
        for source in node.all_input_nodes
        if type(once.get(source)) is nn.Conv2d and len(source.users) == 1
    ]


class FrozenEmbedder:
    """An embedder for inference: a copy, unless the original is needed no more."""

    def __init__(self, embedder: Embedder, runtime: Runtime, in_place: bool = False) -> None:
        self.runtime = runtime
        self.network = (
            (embedder if in_place else copy.deepcopy(embedder)).eval().requires_grad_(False)
        )
        self.network.encoder = fold_batch_norm(self.network.encoder)  # type: ignore[assignment]
        runtime.place(self.network)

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

    def beside(
        self,
        items: Iterable[Item | BadPhoto],
        pixels: Callable[[Item], NDArray[np.uint8]],
        size: int,
    ) -> Iterator[tuple[Item | BadPhoto, NDArray[np.float32]]]:
        """Each item with the features of its pixels. Those of a bad photograph are NaN."""
        nothing = np.full(self.network.width, np.nan, np.float32)
        for batch in batched(items, self.batch_size(size)):
            usable = [pixels(each) for each in batch if not isinstance(each, BadPhoto)]
            features = iter(self(usable) if usable else ())
            for each in batch:
                yield each, nothing if isinstance(each, BadPhoto) else next(features)
