"""Contrastive pretraining, in little memory and on any number of processes."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lcl_core.config.schema import Pretrain, Projection
from lcl_core.models.encoder import Embedder, Encoder
from lcl_core.pretraining.task import Pretraining
from lcl_core.support.seeds import derive
from lcl_core.training.loop import Backward
from lcl_core.training.runtime import Runtime
from lcl_core.training.views import ViewPlan


class Contrastive(Pretraining[ViewPlan]):
    def _with_head(self, encoder: Encoder, config: Pretrain) -> nn.Module:
        return nn.Sequential(Embedder(encoder), projection_head(encoder.width, config.head))

    def load(self, items: NDArray[np.intp], rng: np.random.Generator) -> ViewPlan:
        windows = self._sampler.windows(self._pool, items, rng)
        return self._views.plan(windows, self._read, self._pool.size, rng)

    def step(self, batch: ViewPlan, backward: Backward) -> Tensor:
        pairs = self._views.render(batch)
        return contrast(self.model, self._loss, pairs, self._chunk_size, self._runtime, backward)


def projection_head(width: int, config: Projection) -> nn.Module:
    hidden = width if config.hidden == "same" else config.hidden
    layers: list[nn.Module] = [nn.Linear(width, hidden), nn.ReLU()] if hidden else []
    layers.append(nn.Linear(hidden or width, config.out))
    return nn.Sequential(*layers, nn.ReLU() if config.final_relu else nn.Identity())


def contrast(
    model: nn.Module,
    loss: Callable[[Tensor, Tensor], Tensor],
    pairs: Tensor,
    chunk_size: int,
    runtime: Runtime,
    backward: Backward,
) -> Tensor:
    """Backpropagates the loss of all processes' `pairs`, (n, 2, 3, height, width), and returns it.

    With several chunks, each is embedded twice: without a graph to find the loss's gradient for
    every embedding, then with one, to carry that gradient to the weights.
    """
    step_seed = torch.initial_seed()
    starts = range(0, len(pairs), chunk_size)

    def embed(start: int) -> Tensor:
        # Seeded by the chunk's place in the whole batch, so both passes drop the same units.
        torch.manual_seed(derive(step_seed, runtime.rank * len(pairs) + start))
        views = pairs[start : start + chunk_size].flatten(0, 1)
        with runtime.autocast():
            embedded: Tensor = model(views.contiguous(memory_format=runtime.layout))
        return embedded.float().unflatten(0, (-1, 2))

    cached = len(starts) > 1
    if cached:
        statistics = [buffer.clone() for buffer in model.buffers()]
        with torch.no_grad():
            local = torch.cat([embed(start) for start in starts])
        for buffer, before in zip(model.buffers(), statistics, strict=True):
            buffer.copy_(before)
    else:
        local = embed(0)

    everyone = runtime.gather(local.detach()).requires_grad_()
    value = loss(everyone[:, 0], everyone[:, 1])
    (gradient,) = torch.autograd.grad(value, everyone)
    # The processes' parts must add up, and the loop averages them.
    mine = gradient[runtime.share(len(everyone))] * runtime.world
    for start in starts:
        embedded = embed(start) if cached else local
        backward((embedded * mine[start : start + chunk_size]).sum())
    return value.detach()
