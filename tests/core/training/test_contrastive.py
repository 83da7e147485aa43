import copy
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support import free_port, torchrun
from torch import nn

from lcl_core.config.loading import load_config
from lcl_core.pretraining.task import chunk_size
from lcl_core.support.seeds import derive
from lcl_core.training.gradient_caching import contrast
from lcl_core.training.runtime import Runtime
from lcl_plugins.losses.nt_xent import NtXent

SCRIPT = Path(__file__).with_name("two_processes.py")
CPU = Runtime.on("cpu", "fp32")


@pytest.mark.parametrize("chunk", [3, 4, 8])
def test_gradient_caching_equals_an_uncached_pass_over_the_same_chunks(chunk):
    torch.manual_seed(0)
    cached = nn.Sequential(
        nn.Conv2d(3, 6, 3),
        nn.BatchNorm2d(6),
        nn.ReLU(),
        nn.Flatten(),
        nn.Dropout(),
        nn.Linear(216, 8),
    )
    plain, pairs = copy.deepcopy(cached), torch.rand(8, 2, 3, 8, 8)

    loss = contrast(cached, NtXent(), pairs.unbind(1), chunk, CPU, torch.Tensor.backward)

    embedded = []
    for start in range(0, 8, chunk):
        torch.manual_seed(derive(0, start))
        embedded.append(plain(pairs[start : start + chunk].flatten(0, 1)))
    everything = torch.cat(embedded)
    expected = NtXent()(everything[0::2], everything[1::2])
    expected.backward()
    torch.testing.assert_close(loss, expected.detach())
    torch.testing.assert_close(
        [p.grad for p in cached.parameters()],
        [p.grad for p in plain.parameters()],
        atol=1e-4,
        rtol=1e-4,
    )
    torch.testing.assert_close(cached.state_dict(), plain.state_dict())
    assert cached[1].num_batches_tracked == len(embedded)


def by_torchrun(folder):
    torchrun(SCRIPT, folder)


def as_slurm_would(folder):
    """Two nodes with one task each, both on this machine."""
    shared = {
        "SLURM_NTASKS": "2",
        "SLURM_STEP_NUM_TASKS": "2",
        "SLURM_NNODES": "2",
        "SLURM_NTASKS_PER_NODE": "1",
    }
    shared |= {"SLURM_LOCALID": "0", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    tasks = [
        subprocess.Popen(
            [sys.executable, SCRIPT, folder],
            env=os.environ | shared | {"SLURM_PROCID": rank, "SLURM_NODEID": rank},
        )
        for rank in "01"
    ]
    assert [task.wait(120) for task in tasks] == [0, 0]


@pytest.mark.parametrize("launch", [by_torchrun, as_slurm_would])
def test_two_processes_give_one_processs_loss_and_gradients(launch, tmp_path):
    launch(tmp_path)
    _, *alone = runpy.run_path(str(SCRIPT))["one_step"](tmp_path)
    assert alone[1].abs().max() > 0.1
    for rank in range(2):
        torch.testing.assert_close(torch.load(tmp_path / f"{rank}.pt"), alone, atol=1e-5, rtol=1e-4)


def test_the_papers_batch_is_chunked_on_a_cpu():
    assert chunk_size(load_config("paper").pretrain, CPU) == 64
    assert (
        chunk_size(load_config("quick").pretrain, CPU) == load_config("quick").pretrain.batch_size
    )
