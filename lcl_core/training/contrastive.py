"""Contrastive pretraining, in little memory and on any number of processes."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lcl_core.config.schema import Pretrain, Projection
from lcl_core.data.store import Item
from lcl_core.interfaces.losses import Loss
from lcl_core.interfaces.samplers import Pool, Sampler
from lcl_core.models.encoder import Embedder, Encoder
from lcl_core.seeds import derive
from lcl_core.training.loop import Backward, Task
from lcl_core.training.runtime import Runtime
from lcl_core.training.views import ViewMaker, ViewPlan, item_reader

#: About what a ResNet-50 keeps for its backward pass, in fp32.
_BYTES_PER_PIXEL = 1800
_CPU_BYTES = 3.8e9


class Contrastive(Task[ViewPlan]):
    title = "Pretraining"

    def __init__(
        self,
        encoder: Encoder,
        items: Sequence[Item],
        pool: Pool,
        config: Pretrain,
        runtime: Runtime,
    ) -> None:
        self._read, self._pool, self._runtime = item_reader(items), pool, runtime
        self._sampler: Sampler = config.sampler.create()
        self._loss: Loss = config.loss.create()
        augmentations = [choice.create() for choice in config.augmentations]
        self._views = ViewMaker(augmentations, config.view_size, runtime)
        self._chunk_size = chunk_size(config, runtime)
        self.size = self._sampler.count(pool)
        self.model = nn.Sequential(Embedder(encoder), projection_head(encoder.width, config.head))
        if runtime.hardware.compile:
            self.model.compile()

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


def chunk_size(config: Pretrain, runtime: Runtime) -> int:
    """Pairs in one pass: as given, or the most that fit, evened out over the batch."""
    local = max(1, config.batch_size // runtime.world)
    if config.chunk_size:
        return min(local, config.chunk_size)
    budget = _CPU_BYTES
    if runtime.device.type == "cuda":
        budget = 0.6 * torch.cuda.get_device_properties(runtime.device).total_memory
        budget *= 1 if runtime.precision == "fp32" else 2
    fitting = max(1, int(budget / (2 * _BYTES_PER_PIXEL * config.view_size**2)))
    return -(-local // -(-local // fitting))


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
