"""Contrast between two views that share nothing but their lesions."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn
from torch.nn import functional

from lcl_core import options
from lcl_core.interfaces.lesion_maps import score_maps
from lcl_core.interfaces.losses import Backward, Draft, Learner, Objective, Setup, contrast
from lcl_core.interfaces.samplers import Windows

from .lesion_map import LesionMap
from .transplants import Transplants

#: A healthy view is the busiest of one to this many clean places.
_CANDIDATES = 6
#: Lesions land within this share of the retina's radius, so that none is lost in the dark.
_INNER = 0.8
#: A class's logit is its channels' mean times the gain, plus a bias that starts here.
_GAIN, _FIRST_LOGIT = 8.0, -6.0


class BackgroundSwap(Objective):
    """A patch must pick out its own lesions, moved into another eye. Healthy ones are one class."""

    class Options(options.Options):
        temperature: PositiveFloat = 0.2
        #: Whether each pair comes with a patch that has no lesion.
        healthy: bool = True
        #: The weight of a loss on where in each view the lesions are.
        dense: NonNegativeFloat = 30.0

    options: Options
    uses_lesions = True

    def learner(self, setup: Setup) -> Learner:
        return _Swapping(setup, self.options)


class _Swapping(Learner):
    """It has no head. One would keep what it learns, and a few labels could not find that again
    among the encoder's channels. So every channel must itself tell of lesions and nothing else."""

    def __init__(self, setup: Setup, chosen: BackgroundSwap.Options) -> None:
        super().__init__(setup)
        self._options, self._transplants = chosen, Transplants(setup.pool, setup.read)
        self._classes = int(setup.pool.lesion_classes.max(initial=0)) + 1
        self.encoder = setup.encoder
        self.bias = nn.Parameter(torch.full([self._classes, 1, 1], _FIRST_LOGIT))
        with torch.no_grad():
            blank = torch.zeros(1, 3, setup.view_maker.size, setup.view_maker.size)
            self._side = setup.encoder.eval()(blank).shape[-1]

    def draft(self, windows: Windows, rng: np.random.Generator) -> Draft:
        setup, transplants, rows = self.setup, self._transplants, np.arange(len(windows.photos))
        mine, boxes = setup.runtime.share(len(rows)), windows.boxes[:, 1]
        centres, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]).max(1)
        donors, places = transplants.clean_places(sides, _INNER, rng)
        shifts = (places - centres).round().astype(int)

        def swapped(row: int, top: int, bottom: int) -> NDArray[np.uint8]:
            lesions = transplants.near(windows.photos[row], centres[row], sides[row])
            return transplants.lines(donors[row], top, bottom, lesions, shifts[row])

        own = setup.plan(Windows(windows.photos, windows.boxes[:, :1]), rng)
        moved = setup.plan(Windows(rows, (boxes + np.tile(shifts, 2))[:, None]), rng, swapped)
        back = moved.matrices[:, 0].copy()
        back[..., 2] -= shifts[mine]
        plans, seen = [own, moved], [(own.photos, own.matrices[:, 0]), (own.photos, back)]
        if self._options.healthy:
            plans.append(setup.plan(self._healthy(sides, rng), rng))
            seen.append((plans[2].photos, plans[2].matrices[:, 0]))
        maps = [score_maps(setup.pool, *each, self._classes, self._side) for each in seen]
        return Draft(plans, {"scores": np.stack(maps, axis=1)})

    def _healthy(self, sides: NDArray[np.floating], rng: np.random.Generator) -> Windows:
        counts = rng.integers(1, _CANDIDATES + 1, len(sides))
        all_sides = sides.repeat(counts)
        photos, centres = self._transplants.clean_places(all_sides, 1.0, rng)
        busy = np.array([*map(self._transplants.busyness, photos, centres, all_sides.tolist())])
        ends = counts.cumsum()
        best = [a + busy[a:b].argmax() for a, b in zip(ends - counts, ends, strict=True)]
        boxes = np.tile(centres[best], 2) + sides[:, None] * [-0.5, -0.5, 0.5, 0.5]
        return Windows(photos[best], boxes[:, None])

    def forward(self, views: Tensor) -> Tensor:
        """For each view: every channel's maximum, and then every class's logit in every cell."""
        maps = self.encoder(views).float()
        means = [maps[:, first :: self._classes].mean(dim=1) for first in range(self._classes)]
        logits = _GAIN * torch.stack(means, dim=1) + self.bias
        return torch.cat([maps.amax(dim=(2, 3)), logits.flatten(1)], dim=1)

    def step(
        self, views: Sequence[Tensor], targets: Mapping[str, Tensor], backward: Backward
    ) -> Tensor:
        setup, chosen = self.setup, self._options
        scores = setup.runtime.gather(targets["scores"]).transpose(0, 1).flatten(0, 1)

        def loss(*outputs: Tensor) -> Tensor:
            features, logits = torch.cat(outputs).tensor_split([self.encoder.width], dim=1)
            dense = LesionMap()(logits.view_as(scores), scores)
            pairs = len(outputs[0])
            return matching_loss(features, pairs, chosen.temperature) + chosen.dense * dense

        return contrast(self, loss, views, setup.chunk_size, setup.runtime, backward)


def matching_loss(features: Tensor, pairs: int, temperature: float) -> Tensor:
    """Supervised contrast (Khosla et al. 2020) on first views, second views, then healthy ones.

    Each feature is standardised, as a linear head will have it.
    """
    standard = (features - features.mean(dim=0)) / (features.var(dim=0) + 1e-4).sqrt()
    unit = functional.normalize(standard, dim=1)
    rows = torch.arange(len(unit), device=unit.device)
    classes, others = torch.where(rows < 2 * pairs, rows % pairs, pairs), rows[:, None] != rows
    chances = (unit @ unit.T / temperature).masked_fill(~others, -torch.inf).log_softmax(dim=1)
    alike = (classes[:, None] == classes) & others
    return -(chances.masked_fill(~alike, 0).sum(dim=1) / alike.sum(dim=1)).mean()
