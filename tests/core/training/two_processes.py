"""Run by torchrun, and directly: one contrastive step on a fixed global batch."""

import sys

import torch
from torch import nn

from lcl_core.training.gradient_caching import contrast
from lcl_core.training.hardware import Hardware
from lcl_core.training.runtime import Job, Runtime
from lcl_core.training.schedule import Schedule
from lcl_core.training.state import TrainingState
from lcl_plugins.losses.nt_xent import NtXent


def one_step(folder):
    runtime = Runtime(Hardware(device="cpu", precision="fp32"), distributed=True)
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv2d(3, 6, 3),
        nn.BatchNorm2d(6),
        nn.ReLU(),
        nn.Dropout(),
        nn.Flatten(),
        nn.Linear(216, 8),
    )
    pairs, before = torch.rand(8, 2, 3, 8, 8), nn.utils.parameters_to_vector(model.parameters())
    state = TrainingState(model, Schedule(momentum=0), Job(runtime, folder, 0))
    views = pairs[runtime.share(8)].unbind(1)
    loss = contrast(model, NtXent(), views, 4, runtime, state.backward)
    state.update(rate=1)
    return runtime, loss, (before - nn.utils.parameters_to_vector(model.parameters())).detach()


if __name__ == "__main__":
    from pathlib import Path

    runtime, *result = one_step(Path(sys.argv[1]))
    torch.save(result, Path(sys.argv[1]) / f"{runtime.rank}.pt")
