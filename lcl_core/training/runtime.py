"""The device, its precision, and the other processes of a distributed run."""

import copy
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, distributed, nn

from lcl_core.training.devices import choose_device, fastest_precision, require_one_each
from lcl_core.training.hardware import Hardware
from lcl_core.training.processes import join_processes

Value = TypeVar("Value")
Network = TypeVar("Network", bound=nn.Module)

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


class Runtime:
    """With `distributed`, joins the processes that torchrun or srun started, if any."""

    def __init__(self, hardware: Hardware | None = None, distributed: bool = False) -> None:
        self.hardware = hardware or Hardware()
        self._processes = join_processes() if distributed else None
        launch = self._processes.launch if self._processes else None
        self.rank, self.world = (launch.rank, launch.world) if launch else (0, 1)
        own = choose_device(self.hardware.device, launch.local_rank if launch else None)
        self.device, devices = own.device, self.exchange(own)
        kind, chosen = self.device.type, self.hardware.precision
        self.precision = fastest_precision(devices) if chosen == "auto" else chosen
        self.layout = torch.contiguous_format if kind == "mps" else torch.channels_last
        #: The bytes of the job's smallest GPU, so that all cut a batch alike. None on a CPU.
        self.memory = min((each.memory for each in devices if each.memory), default=None)
        if self._processes:
            require_one_each(devices)
            self._processes.form_team(self.world, kind)

    @classmethod
    def on(cls, device: str, precision: str) -> "Runtime":
        return cls(Hardware.parse({"device": device, "precision": precision}, ""))

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def autocast(self) -> AbstractContextManager[Any]:
        enabled = self.precision != "fp32"
        dtype = _DTYPES[self.precision] if enabled else None
        return torch.autocast(self.device.type, dtype, enabled)

    def place(self, network: Network) -> Network:
        """Moves a network to the device, and readies it to run fastest there."""
        return network.to(self.device, memory_format=self.layout)  # type: ignore[call-overload]

    def run(self, network: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
        """A network's output in fp32, computed in the precision and layout that are fastest."""
        with self.autocast():
            return network(images.contiguous(memory_format=self.layout)).float()

    def upload(self, array: NDArray[Any]) -> Tensor:
        """To the device, without waiting for it."""
        tensor = torch.from_numpy(np.require(array, requirements=["C", "W"]))
        if self.device.type == "cuda":
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor.to(self.device)

    def images(self, pixels: NDArray[np.uint8]) -> Tensor:
        """From (n, height, width, 3) bytes to (n, 3, height, width) on the device, from 0 to 1."""
        planes = self.upload(pixels).permute(0, 3, 1, 2)
        return planes.contiguous(memory_format=self.layout).float().div_(255)

    def share(self, count: int) -> slice:
        """This process's part of a batch, which `batch_size` made divisible."""
        return slice(self.rank * count // self.world, (self.rank + 1) * count // self.world)

    def alone(self) -> "Runtime":
        """The same device and precision, for work that this process does without the others."""
        alone = copy.copy(self)
        alone.rank, alone.world, alone._processes = 0, 1, None
        return alone

    def team(self, size: int) -> "Runtime | None":
        """The job's first `size` processes, or None on the others. All of them must call this."""
        if self._processes:
            self._processes.form_team(size, self.device.type)
        team = copy.copy(self)
        team.world = size
        return team if self.rank < size else None

    def exchange(self, value: Any = None) -> list[Any]:
        """The value of each process of the job, in the team or not, however long that takes."""
        return self._processes.exchange(value) if self._processes else [value]

    @property
    def _group(self) -> Any:
        return self._processes.group if self._processes else None

    def barrier(self) -> None:
        self.total(torch.zeros(1, device=self.device)).item()

    def broadcast(self, value: Value) -> Value:
        """The first process's."""
        values = [value]
        if self.world > 1:
            distributed.broadcast_object_list(values, 0, self._group)
        return values[0]

    def total(self, tensor: Tensor) -> Tensor:
        """The sum over all processes, in place. On GPUs the host does not wait for it."""
        if self.world > 1:
            distributed.all_reduce(tensor, group=self._group)
        return tensor

    def gather(self, tensor: Tensor) -> Tensor:
        """Every process's rows, in order of rank."""
        if self.world == 1:
            return tensor
        parts = tensor.new_empty(self.world, *tensor.shape)
        distributed.all_gather(list(parts), tensor.detach().contiguous(), self._group)
        return parts.flatten(0, 1)


@dataclass(frozen=True)
class Job:
    """What a stage hands to whatever it trains."""

    runtime: Runtime
    #: Holds checkpoints and logs. It survives an interruption.
    folder: Path
    seed: int
