"""Pretraining on where the detector finds lesions in each view."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lcl_core.config.schema import Pretrain
from lcl_core.interfaces.samplers import Pool
from lcl_core.models.encoder import Encoder
from lcl_core.pretraining.task import Pretraining
from lcl_core.support.seeds import derive
from lcl_core.training.loop import Backward
from lcl_core.training.views import ViewPlan
from lcl_core.training.windows import Windows

Batch = tuple[ViewPlan, NDArray[np.float32]]

#: Few cells hold a lesion. A head that starts out saying so does not jolt the encoder.
_FIRST_LOGIT = -2.5
#: A lesion seldom fills its box, so only this much of the box's width counts.
_FILLED = 0.7


class LesionMapping(Pretraining[Batch]):
    def _with_head(self, encoder: Encoder, config: Pretrain) -> nn.Module:
        self._classes = int(self._pool.lesion_classes.max(initial=0)) + 1
        with torch.no_grad():
            blank = torch.zeros(1, 3, config.view_size, config.view_size)
            self._cells = encoder.eval()(blank).shape[-1]
        head = nn.Conv2d(encoder.width, self._classes, 1)
        head.load_state_dict(
            {"weight": head.weight * 0, "bias": torch.full([self._classes], _FIRST_LOGIT)}
        )
        return nn.Sequential(encoder, head)

    def load(self, items: NDArray[np.intp], rng: np.random.Generator) -> Batch:
        pairs = self._sampler.windows(self._pool, items, rng)
        windows = Windows(pairs.photos, pairs.boxes[:, :1])
        plan = self._views.plan(windows, self._read, self._pool.size, rng)
        matrices = plan.matrices[:, 0]
        return plan, score_maps(self._pool, plan.photos, matrices, self._classes, self._cells)

    def step(self, batch: Batch, backward: Backward) -> Tensor:
        runtime, length = self._runtime, self._chunk_size
        torch.manual_seed(derive(torch.initial_seed(), runtime.rank))
        views, scores = self._views.render(batch[0])[:, 0], runtime.upload(batch[1])
        parts = []
        for chunk, wanted in zip(views.split(length), scores.split(length), strict=True):
            with runtime.autocast():
                logits = self.model(chunk.contiguous(memory_format=runtime.layout))
            parts.append(self._loss(logits.float(), wanted) * (len(chunk) / len(views)))
            backward(parts[-1])
        return torch.stack(parts).sum()


def score_maps(
    pool: Pool, photos: NDArray[np.intp], matrices: NDArray[np.float64], classes: int, cells: int
) -> NDArray[np.float32]:
    """(views, classes, cells, cells): the best score of the lesions that reach into each cell.

    `matrices` are those of a `ViewPlan`. A lesion whose centre is out of view does not count.
    """
    first, end = (np.searchsorted(pool.lesion_photos, photos, side) for side in ("left", "right"))
    lesions = np.concatenate([np.arange(a, b) for a, b in zip(first, end, strict=True)])
    views = np.repeat(np.arange(len(photos)), end - first)
    to_cells = np.linalg.inv(matrices[:, :, :2]) * cells / 2
    corners = pool.lesions[lesions].reshape(-1, 2, 2)
    offsets = corners.mean(axis=1) - matrices[views, :, 2]
    centres = np.einsum("nij,nj->ni", to_cells[views], offsets) + cells / 2
    zoom = np.sqrt(np.abs(np.linalg.det(to_cells)))[views]
    reach = (corners[:, 1] - corners[:, 0]).mean(axis=1) * zoom * _FILLED / 2

    shown = ((centres >= 0) & (centres < cells)).all(axis=1)
    apart = np.abs(centres[shown, :, None] - (np.arange(cells) + 0.5))
    columns, rows = (apart <= 0.5 + reach[shown, None, None]).transpose(1, 0, 2)
    marked = rows[:, :, None] * columns[:, None] * pool.lesion_scores[lesions[shown], None, None]
    maps = np.zeros((len(photos), classes, cells, cells), np.float32)
    np.maximum.at(maps, (views[shown], pool.lesion_classes[lesions[shown]]), marked)
    return maps
