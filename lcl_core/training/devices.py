"""Chooses a process's device, and what all processes of a job can do on theirs."""

import socket
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from lcl_core.errors import LclError


@dataclass(frozen=True)
class Device:
    device: torch.device
    has_bf16: bool = False
    #: Of a GPU: its bytes, and its node with its id there.
    memory: int | None = None
    name: str | None = None


def choose_device(wanted: str, local_rank: int | None = None) -> Device:
    """With a `local_rank`, the GPU for that process becomes torch's current one."""
    kind = _device_kind(wanted)
    if kind != "cuda":
        # Elsewhere bf16 is emulated, and slower than fp32.
        return Device(torch.device(kind), kind == "cpu" and torch.cpu._is_avx512_bf16_supported())
    device = torch.device(kind)
    if local_rank is not None:
        # A process sees all the GPUs of its node or, with srun's --gpus-per-task, only its own.
        device = torch.device(kind, local_rank % torch.cuda.device_count())
        torch.cuda.set_device(device)
    facts = torch.cuda.get_device_properties(device)
    has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    return Device(device, has_bf16, facts.total_memory, f"{socket.gethostname()} ({facts.uuid})")


def require_one_each(devices: Sequence[Device]) -> None:
    """Of several processes: all have a GPU of their own, or all are on CPUs."""
    kinds = [each.device.type for each in devices]
    if "mps" in kinds:
        raise LclError("Apple's MPS serves one process. Start one, or set hardware.device to cpu.")
    if len(set(kinds)) > 1:
        raise LclError(
            f"Process {kinds.index('cpu')} sees no GPU, and others do. Ask for a GPU for each "
            "process (srun --gpus-per-node), or set hardware.device to cpu."
        )
    for name, users in Counter(each.name for each in devices if each.name).items():
        if users > 1:
            raise LclError(
                f"{users} processes would share one GPU of {name}. Start as many on a node as it "
                "has GPUs (torchrun --nproc-per-node, srun --ntasks-per-node)."
            )


def fastest_precision(devices: Sequence[Device]) -> str:
    """One for all: gradients that are scaled for fp16 must not be added to ones that are not."""
    if all(each.has_bf16 for each in devices):
        return "bf16"
    return "fp16" if devices[0].device.type == "cuda" else "fp32"


def _device_kind(wanted: str) -> str:
    if wanted == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    backend = torch.cuda if wanted == "cuda" else torch.backends.mps
    if wanted != "cpu" and not backend.is_available():
        raise LclError(f"The device '{wanted}' is not available here. Choose auto or cpu.")
    return wanted
