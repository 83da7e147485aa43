"""Makes augmented views: regions are read on the host, and resampled on the training device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol, runtime_checkable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from lcl_core.data.items import PreparedPhoto
from lcl_core.training.runtime import Runtime
from lcl_core.training.windows import Windows, identities

#: Lines `top` to `bottom` of a photograph: (photograph, top, bottom) -> (lines, size, 3).
ReadLines = Callable[[int, int, int], NDArray[np.uint8]]

#: Bilinear sampling copes with this much shrinking. Beyond it, each pixel averages several samples.
_SHRINK_PER_SAMPLE = 1.25
#: Samples in a block: on a CPU few enough to stay in its cache, elsewhere enough to keep it busy.
_BLOCK_SAMPLES = {"cpu": 1 << 17, "other": 1 << 24}


class Draws(Protocol):
    """An augmentation. Unless it also applies itself to pixels, it draws affine matrices."""

    def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.floating]: ...


@runtime_checkable
class ChangesPixels(Draws, Protocol):
    def apply(self, views: Tensor, parameters: Tensor) -> Tensor: ...


@dataclass(frozen=True)
class _Block:
    rows: NDArray[np.intp]
    #: (n, height, width, 3): the part of each photograph that its views show.
    regions: NDArray[np.uint8]
    #: (n, views, 2, 3): from a view to its region, both from -1 to 1.
    matrices: NDArray[np.float32]
    oversampling: int
    parameters: list[NDArray[np.float32]]


@dataclass(frozen=True)
class ViewPlan:
    #: (n,): the photograph that each row of views shows.
    photos: NDArray[np.intp]
    #: (n, views, 2, 3): from a view, from -1 to 1, to pixels of its photograph.
    matrices: NDArray[np.float64]
    blocks: list[_Block]
    #: The side of a view, in pixels.
    size: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrices.shape[:2]


class ViewMaker:
    def __init__(
        self, augmentations: Sequence[Draws], view_size: int, runtime: Runtime | None = None
    ) -> None:
        self._augmentations = augmentations
        self._pixel_steps = [each for each in augmentations if isinstance(each, ChangesPixels)]
        self.size, self._runtime = view_size, runtime or Runtime()

    def plan(
        self,
        windows: Windows,
        read: ReadLines,
        photo_size: int,
        rng: np.random.Generator,
        size: int | None = None,
    ) -> ViewPlan:
        """Draws for the whole batch, so views do not depend on how many processes share it."""
        size = size or self.size
        count, views = windows.boxes.shape[:2]
        matrices = _window_matrices(windows.boxes.reshape(-1, 4))
        parameters = []
        mine = self._runtime.share(count)
        for augmentation in self._augmentations:
            drawn = augmentation.draw(count * views, rng)
            if isinstance(augmentation, ChangesPixels):
                parameters.append(drawn.reshape(count, views, -1)[mine].astype(np.float32))
            else:
                matrices = matrices @ drawn
        matrices = matrices.reshape(count, views, 3, 3)[mine, :, :2]
        photos = windows.photos[mine]

        shrink = np.linalg.norm(matrices[..., :2], axis=2).max(axis=(1, 2)) * 2 / size
        oversampling = np.ceil(shrink / _SHRINK_PER_SAMPLE).clip(1, 16).astype(int)
        budget = _BLOCK_SAMPLES.get(self._runtime.device.type, _BLOCK_SAMPLES["other"])
        blocks = []
        for factor in np.unique(oversampling).tolist():
            alike = np.flatnonzero(oversampling == factor)
            length = max(1, budget // (views * (factor * size) ** 2))
            for rows in np.split(alike, range(length, len(alike), length)):
                regions, local = _read_regions(matrices[rows], photos[rows], read, photo_size)
                blocks.append(_Block(rows, regions, local, factor, [p[rows] for p in parameters]))
        return ViewPlan(photos, matrices, blocks, size)

    @torch.no_grad()
    def render(self, plan: ViewPlan) -> Tensor:
        """(n, views, 3, size, size), from 0 to 1, on the device."""
        upload = self._runtime.upload
        result = torch.empty(*plan.shape, 3, plan.size, plan.size, device=self._runtime.device)
        for block in plan.blocks:
            views = self._resample(block, plan.size).flatten(0, 1)
            for step, parameters in zip(self._pixel_steps, block.parameters, strict=True):
                views = step.apply(views, upload(parameters).flatten(0, 1))
            result.index_copy_(0, upload(block.rows), views.unflatten(0, (-1, plan.shape[1])))
        return result

    def _resample(self, block: _Block, size: int) -> Tensor:
        upload = self._runtime.upload
        count, views = block.matrices.shape[:2]
        side = size * block.oversampling
        steps = _pixel_centres(side, self._runtime.device)
        matrices = upload(block.matrices)
        # x and y are interleaved along a line, so the sum below runs over long contiguous rows.
        across = (steps[:, None] * matrices[:, :, None, :, 0]).view(count, views, 1, side * 2)
        down = steps[:, None] * matrices[:, :, None, :, 1] + matrices[:, :, None, :, 2]
        grid = (down.repeat(1, 1, 1, side) + across).view(count, views * side, side, 2)
        regions = upload(block.regions).permute(0, 3, 1, 2).float()
        sampled = functional.grid_sample(regions, grid, align_corners=False)
        if block.oversampling > 1:
            sampled = functional.avg_pool2d(sampled, block.oversampling)
        stacked = sampled.unflatten(2, (views, size)).transpose(1, 2)
        return torch.mul(stacked, 1 / 255, out=stacked.new_empty(stacked.shape))


def item_reader(items: Sequence[PreparedPhoto]) -> ReadLines:
    return lambda photo, top, bottom: items[photo].pixels(top, bottom)


@lru_cache
def _pixel_centres(side: int, device: torch.device) -> Tensor:
    return (torch.arange(side, device=device) * 2 + 1) / side - 1


def _window_matrices(boxes: NDArray[np.floating]) -> NDArray[np.float64]:
    matrices = identities(len(boxes))
    matrices[:, [0, 1], [0, 1]] = (boxes[:, 2:] - boxes[:, :2]) / 2
    matrices[:, :2, 2] = (boxes[:, 2:] + boxes[:, :2]) / 2
    return matrices


def _read_regions(
    matrices: NDArray[np.float64], photos: NDArray[np.intp], read: ReadLines, photo_size: int
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Regions of one size that hold all views, and the matrices from views to those regions."""
    reach = np.abs(matrices[..., :2]).sum(axis=-1) + 1
    low = np.floor(matrices[..., 2] - reach).min(axis=1).clip(0, photo_size - 1).astype(int)
    high = np.ceil(matrices[..., 2] + reach).max(axis=1).clip(low + 1, photo_size).astype(int)
    extent = (high - low).max(axis=0)
    low = np.minimum(low, photo_size - extent)
    width, height = extent.tolist()
    regions = np.empty((len(photos), height, width, 3), np.uint8)
    for region, photo, (left, top) in zip(regions, photos.tolist(), low.tolist(), strict=True):
        region[:] = read(photo, top, top + height)[:, left : left + width]
    local = matrices.copy()
    local[..., 2] -= low[:, None] + extent / 2
    return regions, (local * 2 / extent[:, None]).astype(np.float32)
