"""Pretrains with the plugin `moco`: whole, and killed and resumed, on one process and on two.

Each process is a fork, so that torch is imported once.
"""

import multiprocessing
import os
import signal
import sys
from pathlib import Path

import lcl_moco
import torch
import torch._dynamo
import torch.utils.tensorboard

from lcl_core.api.run import run

SETTINGS = {
    "preprocessing.size": 32,
    "encoder.architecture": "test_resnet",
    "pretrain": {"loss": "moco", "sampler": "whole-image", "steps": 4, "batch_size": 4},
    "hardware": {"device": "cpu", "precision": "fp32", "checkpoint_seconds": 0},
}


def work(data, out, rank, port, killed_at):
    if port:
        os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=port, GROUP_RANK="0")
        os.environ.update(WORLD_SIZE="2", LOCAL_WORLD_SIZE="2", RANK=rank, LOCAL_RANK=rank)
    after_step, learners, steps = lcl_moco.Momentum.after_step, set(), []

    def watched(self, done, total):
        after_step(self, done, total)
        learners.add(self)
        steps.append(done)
        if done == killed_at:
            os.kill(os.getpid(), signal.SIGKILL)

    lcl_moco.Momentum.after_step = watched
    run("demo", out, data=data, settings=SETTINGS, until="pretrain")
    torch.save((steps, learners.pop().state_dict()), f"{out}-{rank}.pt")


def launch(data, out, port=None, killed_at=None):
    fork = multiprocessing.get_context("fork").Process
    ranks = "01" if port else "0"
    processes = [fork(target=work, args=(data, out, rank, port, killed_at)) for rank in ranks]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert processes[0].exitcode == (-signal.SIGKILL if killed_at else 0)


if __name__ == "__main__":
    data, *ports = sys.argv[1:]
    for name, own in (("one", [None] * 3), ("two", ports)):
        launch(data, Path(f"{name}-whole"), own[0])
        launch(data, Path(f"{name}-cut"), own[1], killed_at=3)
        launch(data, Path(f"{name}-cut"), own[2])
