"""Trains the segmenter on marks, on healthy eyes, and on its own findings in diseased ones."""

import copy
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from lcl_core.interfaces.detectors import Example
from lcl_core.training.loop import Backward, Task
from lcl_core.training.runtime import Job

from ..sightings import PEAKS, Sightings, worst_first
from .cameras import other_camera
from .faults import with_faults
from .losses import dice_and_entropy, peak_entropy
from .network import STRIDE, Network
from .tiles import Tile, Tiler, pasted

#: Marks miss faint lesions, so a peak beside them is less surely false than one in a healthy eye.
_FALSE_WEIGHTS = {"healthy": 2.5, "marked": 0.5, "diseased": 0.0}


class Model(nn.Module):
    steps: Tensor

    def __init__(self, network: Network, healthy: Sightings, diseased: Sightings) -> None:
        super().__init__()
        self.student, self.healthy, self.diseased = network, healthy, diseased
        #: A running mean of the student. It scans, labels unmarked eyes, and is the result.
        self.teacher = copy.deepcopy(network).requires_grad_(False)
        self.register_buffer("steps", torch.zeros((), dtype=torch.int64))


class SegmenterTraining(Task[list[np.random.Generator]]):
    title = "Training the segmenter"

    def __init__(
        self, network: Network, examples: Sequence[Example], classes: int, options: Any, job: Job
    ) -> None:
        self._options, self._runtime = options, job.runtime
        self._tiler = Tiler(examples, classes, options.tile, options.zoom, options.find_dirt)
        self._marked, healthy, diseased = (
            [row for row, each in enumerate(examples) if each.known == known]
            for known in ("marked", "healthy", "diseased")
        )
        self.size = max(len(self._marked), options.batch_size)
        # Healthy and diseased eyes start together. A camera that gave only negatives would be
        # learnt as one that shows no lesions.
        first = round(options.marks_first * options.total_steps(self.size // options.batch_size))
        sightings = (Sightings(rows, job.seed, first) for rows in (healthy, diseased))
        self.model: Model = Model(network, *sightings)

    def load(self, items: NDArray[np.intp], rng: np.random.Generator) -> list[np.random.Generator]:
        """Tiles are cut in `step`, because where they lie depends on the network's last scan."""
        return rng.spawn(len(items))[self._runtime.share(len(items))]

    def step(self, batch: list[np.random.Generator], backward: Backward) -> Tensor:
        model, runtime = self.model, self._runtime
        model.teacher.eval()
        self._follow_student()
        self._scan()
        mistakes, findings = model.healthy.above(-3), model.diseased.above(self._options.sure)
        tiles, kinds = zip(*(self._tile(mistakes, findings, rng) for rng in batch), strict=True)
        covers = runtime.upload(np.stack([tile.cover for tile in tiles])).permute(0, 3, 1, 2)
        targets = functional.avg_pool2d(covers, STRIDE)
        if rows := [row for row, kind in enumerate(kinds) if kind == "diseased"]:
            logits = self._teacher(np.stack([tiles[row].pixels for row in rows]))
            dirt = runtime.upload(np.stack([tiles[row].dirt[None] for row in rows]))
            found = torch.sigmoid(self._options.sharpen * (logits - self._options.offset))
            targets[rows] = found * (1 - functional.max_pool2d(dirt, STRIDE))
        seen = [tile.pixels for tile in tiles]
        if self._options.faults:
            faulty = map(with_faults, seen, repeat(self._options.size), batch)
            seen, visible = map(list, zip(*faulty, strict=True))
            targets *= runtime.upload(np.stack(visible)[:, None, ::STRIDE, ::STRIDE].copy())
        if self._options.other_cameras:
            seen = list(map(other_camera, seen, batch))
        with runtime.autocast():
            logits = model.student(runtime.images(np.stack(seen)))
        loss = dice_and_entropy(logits.float(), targets)
        if self._options.peak_weight:
            weights = runtime.upload(np.array([_FALSE_WEIGHTS[kind] for kind in kinds], np.float32))
            loss = loss + self._options.peak_weight * peak_entropy(logits.float(), targets, weights)
        backward(loss)
        model.steps += 1
        return loss

    def _tile(
        self, mistakes: NDArray[np.float32], findings: NDArray[np.float32], rng: np.random.Generator
    ) -> tuple[Tile, str]:
        """A tile, and the kind of eye that it is from."""
        tiler, options, lot = self._tiler, self._options, rng.random()
        if lot < options.healthy_share and len(mistakes):
            row, point = worst_first(mistakes, rng)
            tile = tiler.near(row, point, rng) if rng.random() < 0.85 else tiler.anywhere(row, rng)
            return (pasted(tiler.at_lesion(rng), tile) if rng.random() < 0.4 else tile), "healthy"
        if lot > 1 - options.diseased_share and len(findings):
            row, x, y, _ = rng.choice(findings)
            return tiler.near(int(row), np.array([x, y]), rng), "diseased"
        if rng.random() < 0.15:
            return tiler.anywhere(int(rng.choice(self._marked)), rng), "marked"
        return tiler.at_lesion(rng), "marked"

    def _scan(self) -> None:
        for sightings in (self.model.healthy, self.model.diseased):
            if sightings.due(self._options.scan_every):
                logits = self._teacher(np.asarray(self._tiler.image(sightings.next_row))[None])[0]
                peaks = logits.where(logits == _highest_around(logits), -20)
                # No class takes all the places, or the rare ones would never be corrected.
                heights, cells = (
                    e.cpu().numpy().ravel() for e in peaks.flatten(1).topk(PEAKS // 2)
                )
                down, across = np.divmod(cells, logits.shape[2])
                sightings.add((np.column_stack([across, down]) + 0.5) * STRIDE, heights)

    @torch.no_grad()
    def _teacher(self, pixels: NDArray[np.uint8]) -> Tensor:
        with self._runtime.autocast():
            return self.model.teacher(self._runtime.images(pixels)).float()

    @torch.no_grad()
    def _follow_student(self) -> None:
        weight = max(0.004, 10 / (10 + int(self.model.steps)))
        networks = (self.model.teacher, self.model.student)
        for mean, new in zip(*(each.state_dict().values() for each in networks), strict=True):
            if mean.is_floating_point():
                mean.lerp_(new, weight)


def _highest_around(maps: Tensor, reach: int = 7) -> Tensor:
    along_lines = functional.max_pool2d(maps, (1, 2 * reach + 1), 1, (0, reach))
    return functional.max_pool2d(along_lines, (2 * reach + 1, 1), 1, (reach, 0))
