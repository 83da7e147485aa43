"""Run by torchrun, and directly: one contrastive step on a fixed global batch."""

import sys

import torch
from torch import nn

from lcl_core.training.gradient_caching import contrast
from lcl_core.training.hardware import Hardware
from lcl_core.training.runtime import Job, Runtime
from lcl_core.training.schedule import Schedule
from lcl_core.training.state import TrainingState, share_buffers
from lcl_plugins.losses.nt_xent import NtXent


def one_step(folder, device="cpu"):
    runtime = Runtime(Hardware(device=device, precision="fp32"), distributed=True)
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
    state = TrainingState(model.to(runtime.device), Schedule(momentum=0), Job(runtime, folder, 0))
    views = pairs[runtime.share(8)].to(runtime.device).unbind(1)

    def step():
        loss = contrast(model, NtXent(), views, 4, runtime, state.backward)
        state.update(rate=1)
        share_buffers(model, runtime)
        return loss

    loss = step().cpu()
    change = before - nn.utils.parameters_to_vector(model.parameters()).cpu()
    if device == "cuda" and runtime.world > 1:
        # The first step has connected the GPUs. No later one may wait for them.
        torch.cuda.set_sync_debug_mode("error")
        step()
        torch.cuda.set_sync_debug_mode("default")
    return runtime, loss, change.detach()


if __name__ == "__main__":
    from pathlib import Path

    runtime, *result = one_step(Path(sys.argv[1]), *sys.argv[2:])
    torch.save(result, Path(sys.argv[1]) / f"{runtime.rank}.pt")
