"""Joins a sampler, augmentations and an objective into a task for the loop."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lcl_core.config.schema import Pretrain
from lcl_core.data.items import PreparedPhoto
from lcl_core.errors import LclError
from lcl_core.interfaces.objectives import Draft, Learner, Objective, Setup
from lcl_core.interfaces.samplers import Pool, Sampler, Windows
from lcl_core.models.encoder import Encoder
from lcl_core.training.loop import Backward, Task
from lcl_core.training.runtime import Runtime
from lcl_core.training.state import share_buffers
from lcl_core.training.views import ViewMaker, item_reader

#: About what a ResNet-50 keeps for its backward pass, in fp32.
_BYTES_PER_PIXEL = 1800
_CPU_BYTES = 3.8e9


class ObjectiveTask(Task[Draft]):
    """Trains the encoder in place. Seed torch first, for the weights that the objective adds."""

    title = "Pretraining"
    model: Learner

    def __init__(self, objective: Objective, sampler: Sampler, setup: Setup) -> None:
        self._sampler, self._setup = sampler, setup
        self._turns = np.arange(objective.view_count) % 2
        self.size, self.model = sampler.count(setup.pool), objective.learner(setup)
        if not {*setup.encoder.parameters()} <= {*self.model.parameters()}:
            raise LclError(
                f"The learner of {type(objective).__name__} does not hold setup.encoder, which "
                "would stay untrained. Keep it, or a module around it, as an attribute."
            )
        if setup.runtime.hardware.compile:
            setup.encoder.compile()

    def load(self, items: NDArray[np.intp], rng: np.random.Generator) -> Draft:
        pairs = self._sampler.windows(self._setup.pool, items, rng)
        return self.model.draft(Windows(pairs.photos, pairs.boxes[:, self._turns]), rng)

    def step(self, batch: Draft, backward: Backward) -> Tensor:
        render, upload = self._setup.view_maker.render, self._setup.runtime.upload
        views = [view for plan in batch.plans for view in render(plan).unbind(1)]
        targets = {name: upload(each) for name, each in batch.targets.items()}
        return self.model.step(views, targets, backward)

    @torch.no_grad()
    def after_step(self, done: int, total: int) -> None:
        self.model.after_step(done, total)
        share_buffers(self.model, self._setup.runtime)


class Pretraining(ObjectiveTask):
    """The task that a config describes."""

    def __init__(
        self,
        encoder: Encoder,
        items: Sequence[PreparedPhoto],
        pool: Pool,
        config: Pretrain,
        runtime: Runtime,
    ) -> None:
        encoder.freeze(config.frozen)
        maker = ViewMaker([c.create() for c in config.augmentations], config.view_size, runtime)
        rows = chunk_size(config, runtime)
        setup = Setup(encoder, pool, item_reader(items), config.head, rows, maker, runtime)
        super().__init__(config.loss.create(), config.sampler.create(), setup)


def chunk_size(config: Pretrain, runtime: Runtime) -> int:
    """Rows of views in one pass: as given, or the most that fit, evened out over the batch."""
    local = max(1, config.batch_size // runtime.world)
    if config.chunk_size:
        return min(local, config.chunk_size)
    budget = _CPU_BYTES
    if runtime.memory:
        budget = 0.6 * runtime.memory
        budget *= 1 if runtime.precision == "fp32" else 2
    pixels = max(2, config.view_count) * config.view_size**2
    fitting = max(1, int(budget / (_BYTES_PER_PIXEL * pixels)))
    return -(-local // -(-local // fitting))
