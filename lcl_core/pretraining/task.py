"""What the objectives of pretraining share."""

from abc import abstractmethod
from collections.abc import Sequence

import torch
from torch import nn

from lcl_core.config.schema import Pretrain
from lcl_core.data.items import PreparedPhoto
from lcl_core.interfaces.losses import Loss
from lcl_core.interfaces.samplers import Pool, Sampler
from lcl_core.models.encoder import Encoder
from lcl_core.training.loop import Batch, Task
from lcl_core.training.runtime import Runtime
from lcl_core.training.views import ViewMaker, item_reader

#: About what a ResNet-50 keeps for its backward pass, in fp32.
_BYTES_PER_PIXEL = 1800
_CPU_BYTES = 3.8e9


class Pretraining(Task[Batch]):
    title = "Pretraining"

    def __init__(
        self,
        encoder: Encoder,
        items: Sequence[PreparedPhoto],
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
        self.model = self._with_head(encoder, config)
        if runtime.hardware.compile:
            self.model.compile()

    @abstractmethod
    def _with_head(self, encoder: Encoder, config: Pretrain) -> nn.Module:
        """The network to train."""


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
