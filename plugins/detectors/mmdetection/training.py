"""Trains an MMDetection model in LCL's loop."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lcl_core.support.seeds import derive
from lcl_core.training.loop import Backward, Task
from lcl_core.training.runtime import Runtime

from .network import Network
from .tiles import Tile, Tiler

Batch = tuple[list[Tile], NDArray[np.float32]]


class DetectorTraining(Task[Batch]):
    title = "Training the detector"

    def __init__(
        self, network: Network, tiler: Tiler, size: int, jitter: float, runtime: Runtime
    ) -> None:
        self.model, self.size = network.model, size
        self._network, self._tiler, self._jitter, self._runtime = network, tiler, jitter, runtime

    def load(self, items: NDArray[np.intp], rng: np.random.Generator) -> Batch:
        mine = self._runtime.share(len(items))
        spread = rng.uniform(-1, 1, (len(items), 1)) + rng.uniform(-0.5, 0.5, (len(items), 3))
        gains = np.exp(self._jitter * spread).astype(np.float32)
        draws = zip(items[mine].tolist(), rng.spawn(len(items))[mine], strict=True)
        return [self._tiler.cut(item, own) for item, own in draws], gains[mine]

    def step(self, batch: Batch, backward: Backward) -> Tensor:
        tiles, gains = batch
        torch.manual_seed(derive(torch.initial_seed(), self._runtime.rank))
        inputs = self._network.inputs(np.stack([tile.pixels for tile in tiles]))
        inputs *= self._runtime.upload(gains)[..., None, None]
        samples = [self._sample(tile, inputs) for tile in tiles]
        loss: Tensor = self._network.model.parse_losses(self._network.model.loss(inputs, samples))[
            0
        ]
        backward(loss)
        return loss

    def _sample(self, tile: Tile, inputs: Tensor) -> Any:
        from mmengine.structures import InstanceData

        sample = self._network.sample(tile.pixels.shape[:2], inputs)
        upload = self._runtime.upload
        sample.gt_instances = InstanceData(
            bboxes=upload(tile.boxes.xyxy), labels=upload(tile.boxes.labels)
        )
        return sample
