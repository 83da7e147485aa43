"""Chooses between a model's graphs and torch, and imports torch only if it is needed."""

import ctypes
import os
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from lcl_core.training.hardware import Hardware

if TYPE_CHECKING:
    from lcl_core.training.runtime import Runtime


class Engine:
    def __init__(self, device: str = "auto", precision: str = "auto") -> None:
        self._hardware = Hardware.parse({"device": device, "precision": precision}, "")

    @classmethod
    def of(cls, given: "Engine | Runtime") -> "Engine":
        if isinstance(given, Engine):
            return given
        engine = cls(given.device.type, given.hardware.precision)
        engine.runtime = given
        return engine

    @cached_property
    def runtime(self) -> "Runtime":
        from lcl_core.training.runtime import Runtime

        return Runtime(self._hardware)

    @cached_property
    def runs_graphs(self) -> bool:
        """On a CPU, unless a precision is asked for."""
        device = self._hardware.device
        if self._hardware.precision != "auto":
            return False
        if device == "auto":
            return not _has_gpu_driver() or self.runtime.device.type == "cpu"
        return device == "cpu"


def _has_gpu_driver() -> bool:
    """Without CUDA's or ROCm's, torch would find no GPU either."""
    with suppress(OSError):
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
        return True
    return os.path.exists("/dev/kfd")
