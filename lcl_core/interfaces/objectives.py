"""What pretraining optimises. `lcl_core.interfaces.losses` has two ready-made cases."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lcl_core.interfaces.plugin import Plugin
from lcl_core.interfaces.samplers import Pool, Windows
from lcl_core.models.encoder import Encoder
from lcl_core.models.projection import Projection
from lcl_core.support.seeds import derive
from lcl_core.training.loop import Backward
from lcl_core.training.runtime import Runtime
from lcl_core.training.views import ReadLines as ReadLines
from lcl_core.training.views import ViewMaker, ViewPlan


@dataclass(frozen=True)
class Setup:
    """What a learner is given."""

    #: Train it in place. It is all that outlasts pretraining.
    encoder: Encoder
    pool: Pool
    #: `read(photo, top, bottom)`: those lines of a picture of the pool, as (lines, size, 3) bytes.
    read: ReadLines
    #: `pretrain.head`, for an objective that `uses_head`.
    head: Projection
    #: Rows that fit in one pass through the network.
    chunk_size: int
    view_maker: ViewMaker
    runtime: Runtime

    def plan(
        self,
        windows: Windows,
        rng: np.random.Generator,
        read: ReadLines | None = None,
        size: int | None = None,
    ) -> ViewPlan:
        """Augmented views of the whole batch's `windows`, of which it keeps this process's rows.

        `read` gives other pixels than the pool's, and `size` another than `pretrain.view_size`.
        """
        return self.view_maker.plan(windows, read or self.read, self.pool.size, rng, size)


@dataclass(frozen=True)
class Draft:
    """This process's rows of a batch, on the host."""

    plans: Sequence[ViewPlan]
    #: Arrays with as many rows as each plan.
    targets: Mapping[str, NDArray[Any]] = field(default_factory=dict)


class Learner(nn.Module):
    """The encoder with the heads, teachers and queues that an objective puts around it.

    Its parameters are trained if they require a gradient. They and its buffers are checkpointed.
    After each step, every process has the first one's buffers.
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.setup = setup

    def draft(self, windows: Windows, rng: np.random.Generator) -> Draft:
        """The views and targets to make. It runs ahead on a thread, so it must keep no state."""
        return Draft([self.setup.plan(windows, rng)])

    def loss(self, views: Sequence[Tensor], targets: Mapping[str, Tensor]) -> Tensor:
        """The mean over one chunk's rows. Each view is (rows, 3, side, side), from 0 to 1."""
        raise NotImplementedError(f"{type(self).__name__} must implement loss or step.")

    def step(
        self, views: Sequence[Tensor], targets: Mapping[str, Tensor], backward: Backward
    ) -> Tensor:
        """Backpropagates the loss chunk by chunk, and returns it."""
        torch.manual_seed(derive(torch.initial_seed(), self.setup.runtime.rank))
        count, length, parts = len(views[0]), self.setup.chunk_size, []
        for start in range(0, count, length):
            rows = slice(start, start + length)
            value = self.loss([v[rows] for v in views], {n: t[rows] for n, t in targets.items()})
            parts.append(value * (min(length, count - start) / count))
            backward(parts[-1])
        return torch.stack(parts).sum()

    def after_step(self, done: int, total: int) -> None:
        """Called without gradients, once the weights have taken step `done` of `total`."""


class Objective(Plugin):
    kind = "losses"
    #: Windows for each item. The sampler's two are taken in turn.
    view_count: int = 2
    #: Whether it reads the pool's lesions, so that a detector must run first.
    uses_lesions: bool = False
    #: Whether it reads `Setup.head`. If not, setting `pretrain.head` is refused.
    uses_head: bool = False

    @abstractmethod
    def learner(self, setup: Setup) -> Learner:
        """Called once. Random weights come from torch's generator, seeded alike everywhere."""
