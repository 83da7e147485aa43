"""The device, its precision, and the other processes of a distributed run."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lcl_core.errors import LclError
from lcl_core.training.hardware import Hardware
from lcl_core.training.processes import join_processes

Value = TypeVar("Value")
Network = TypeVar("Network", bound=nn.Module)

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


class Runtime:
    """With `distributed`, joins the processes that torchrun or srun started, if any."""

    def __init__(self, hardware: Hardware | None = None, distributed: bool = False) -> None:
        self.hardware = hardware or Hardware()
        kind = _device_kind(self.hardware.device)
        self._fabric = join_processes(kind) if distributed else None
        self.device = self._fabric.device if self._fabric else torch.device(kind)
        self.rank = self._fabric.global_rank if self._fabric else 0
        self.world = self._fabric.world_size if self._fabric else 1
        chosen = self.hardware.precision
        self.precision = _fastest_precision(kind) if chosen == "auto" else chosen
        self.layout = torch.contiguous_format if kind == "mps" else torch.channels_last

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

    def barrier(self) -> None:
        if self._fabric:
            self._fabric.barrier()

    def broadcast(self, value: Value) -> Value:
        return self._fabric.broadcast(value) if self._fabric else value

    def total(self, tensor: Tensor) -> Tensor:
        """The sum over all processes."""
        return self._fabric.strategy.all_reduce(tensor, reduce_op="sum") if self._fabric else tensor

    def gather(self, tensor: Tensor) -> Tensor:
        """Every process's rows, in order of rank."""
        return self._fabric.strategy.all_gather(tensor).flatten(0, 1) if self._fabric else tensor


@dataclass(frozen=True)
class Job:
    """What a stage hands to whatever it trains."""

    runtime: Runtime
    #: Holds checkpoints and logs. It survives an interruption.
    folder: Path
    seed: int


def _device_kind(wanted: str) -> str:
    if wanted == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    backend = torch.cuda if wanted == "cuda" else torch.backends.mps
    if wanted != "cpu" and not backend.is_available():
        raise LclError(f"The device '{wanted}' is not available here. Choose auto or cpu.")
    return wanted


def _fastest_precision(kind: str) -> str:
    if kind == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # Elsewhere bf16 is emulated, and slower than fp32.
    return "bf16" if kind == "cpu" and torch.cpu._is_avx512_bf16_supported() else "fp32"
