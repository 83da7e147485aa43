"""Trains an MMDetection model in LCL's loop."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import logit
from torch import Tensor, nn

from lcl_core.interfaces.detectors import Example
from lcl_core.toolkit.basics import derive
from lcl_core.training.loop import Backward, Task
from lcl_core.training.runtime import Job

from ..sightings import Sightings, worst_first
from .network import Network
from .tiles import Tile, Tiler

#: A generator stands for a healthy tile, whose place depends on the network's last scan.
Batch = tuple[list[Tile | np.random.Generator], NDArray[np.float32]]

#: Of the tiles that are not cut around a lesion, this share comes from healthy eyes.
_HEALTHY_SHARE = 0.8
#: A scan costs as much as three steps, and finds little of use before this share of training.
_STEPS_BETWEEN_SCANS, _FIRST_SCAN = 16, 0.2


class DetectorTraining(Task[Batch]):
    title = "Training the detector"

    def __init__(
        self, network: Network, tiler: Tiler, examples: Sequence[Example], options: Any, job: Job
    ) -> None:
        self._network, self._tiler = network, tiler
        self._options, self._runtime = options, job.runtime
        self._marked = [row for row, each in enumerate(examples) if each.known == "marked"]
        healthy = [row for row, each in enumerate(examples) if each.known == "healthy"]
        self.size = len(self._marked)
        steps = options.total_steps(max(1, self.size // options.batch_size))
        self._mistakes = Sightings(healthy, job.seed, round(_FIRST_SCAN * steps))
        self.model = nn.ModuleList([network.model, self._mistakes]) if healthy else network.model

    def load(self, items: NDArray[np.intp], rng: np.random.Generator) -> Batch:
        mine = self._runtime.share(len(items))
        spread = rng.uniform(-1, 1, (len(items), 1)) + rng.uniform(-0.5, 0.5, (len(items), 3))
        gains = np.exp(self._options.jitter * spread).astype(np.float32)
        draws = zip(items[mine].tolist(), rng.spawn(len(items))[mine], strict=True)
        return [self._tile(self._marked[item], own) for item, own in draws], gains[mine]

    def _tile(self, row: int, rng: np.random.Generator) -> Tile | np.random.Generator:
        if rng.random() >= self._options.background_share:
            return self._tiler.at_lesion(row, rng)
        if len(self._mistakes.rows) and rng.random() < _HEALTHY_SHARE:
            return rng
        return self._tiler.anywhere(row, rng)

    def step(self, batch: Batch, backward: Backward) -> Tensor:
        if self._mistakes.due(_STEPS_BETWEEN_SCANS):
            self._scan()
        tiles = [each if isinstance(each, Tile) else self._healthy(each) for each in batch[0]]
        torch.manual_seed(derive(torch.initial_seed(), self._runtime.rank))
        inputs = self._network.inputs(np.stack([tile.pixels for tile in tiles]))
        inputs *= self._runtime.upload(batch[1])[..., None, None]
        model = self._network.model
        is_marked = np.array([isinstance(each, Tile) for each in batch[0]])
        # Some heads average over the processes, so each must make as many calls, if for no weight.
        idle = [0] if self._runtime.world > 1 and len(self._mistakes.rows) else []
        loss = inputs.new_zeros(())
        for chosen, weight in ((is_marked, 1.0), (~is_marked, self._options.healthy_weight)):
            if rows := np.flatnonzero(chosen).tolist() or idle:
                samples = [self._sample(tiles[row], inputs) for row in rows]
                losses = model.parse_losses(model.loss(inputs[rows], samples))
                loss = loss + weight * chosen.mean().item() * losses[0]
        backward(loss)
        return loss

    def _scan(self) -> None:
        self._network.model.eval()
        found = self._network.predict(np.asarray(self._tiler.image(self._mistakes.next_row)))
        self._network.model.train()
        centres = found.xyxy.reshape(-1, 2, 2).mean(axis=1)
        self._mistakes.add(centres, logit(found.scores.clip(1e-6, 1 - 1e-6)))

    def _healthy(self, rng: np.random.Generator) -> Tile:
        if len(mistakes := self._mistakes.above(-3)):
            return self._tiler.near(*worst_first(mistakes, rng), rng)
        return self._tiler.anywhere(int(rng.choice(self._mistakes.rows)), rng)

    def _sample(self, tile: Tile, inputs: Tensor) -> Any:
        from mmengine.structures import InstanceData

        sample = self._network.sample(tile.pixels.shape[:2], inputs)
        upload = self._runtime.upload
        sample.gt_instances = InstanceData(
            bboxes=upload(tile.boxes.xyxy), labels=upload(tile.boxes.labels)
        )
        return sample
