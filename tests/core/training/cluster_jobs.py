"""Runs `lcl run` under SLURM's variables, with one mishap a job. Writes `jobs.json`.

Each process is a fork, so that torch is imported once.
"""

import json
import multiprocessing
import os
import signal
import sys
import time
from pathlib import Path

import srun
import torch
from support import as_options, free_port

import lcl_core
from lcl_cli.main import main
from lcl_core.pipeline.preparation import Preparing
from lcl_core.pretraining.task import ObjectiveTask
from lcl_core.support import shared_files
from lcl_core.training import processes, pulse

SETTINGS = {
    "preprocessing.size": 32,
    "encoder.architecture": "test_resnet",
    "pretrain.sampler": "whole-image",
    "pretrain.view_size": 16,
    "pretrain.steps": 4,
    "pretrain.batch_size": 4,
}


def at_step(number, action):
    after_step = ObjectiveTask.after_step

    def watched(self, done, total):
        if done == number:
            action()
        after_step(self, done, total)

    ObjectiveTask.after_step = watched


def hide(is_hidden):
    """As a file system does that remembers a miss."""
    stat = os.stat

    def stale(path, **options):
        if is_hidden(str(path)):
            raise FileNotFoundError(2, "No such file or directory", path)
        return stat(path, **options)

    os.stat = stale


def unequal_nodes(rank, pids):
    """The last sees each new file late, and the first alone has bf16."""
    first_seen = {}

    def is_new(path):
        return "stages" in path and time.time() - first_seen.setdefault(path, time.time()) < 0.1

    torch.cpu._is_avx512_bf16_supported = lambda: rank == 0
    if rank == 1:
        hide(is_new)


def stop_the_idle_one(rank, pids):
    def stop():
        handler, heard = signal.getsignal(signal.SIGTERM), []
        signal.signal(signal.SIGTERM, lambda *given: heard.append(handler(*given)))
        os.kill(pids[2], signal.SIGTERM)
        while not heard:
            time.sleep(0.01)

    if rank == 0:
        at_step(2, stop)


def blind_to_the_checkpoint(rank, pids):
    if rank == 1:
        hide(lambda path: path.endswith("checkpoint.pt"))


def fail_in_a_step(rank, pids):
    if rank == 1:
        at_step(2, lambda: 1 / 0)


def die_while_the_first_prepares(rank, pids):
    def build(*_):
        os.kill(pids[1], signal.SIGKILL)
        while True:
            time.sleep(0.01)

    Preparing.build = build


def die_while_the_first_is_deaf(rank, pids):
    """As in a wait for a GPU."""
    pulse._GRACE_SECONDS = 0.2
    at_step(2, lambda: os.kill(os.getpid(), signal.SIGKILL) if rank else time.sleep(600))


def unshared_folder(rank, pids):
    shared_files._PATIENCE_SECONDS = 0.1
    if rank == 1:
        hide(lambda path: path.startswith("unshared"))


def own_seeds(rank, pids):
    sys.argv.append(f"--set=seed={rank}")


def task(name, command, variables, mishap, pids):
    os.environ.update(variables)
    rank = int(variables["SLURM_PROCID"])
    pids[rank], sys.argv, pulse._BEAT_SECONDS = os.getpid(), command, 0.05
    with open(f"{name}-{rank}.log", "w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    processes.join_processes.cache_clear()
    if mishap:
        mishap(rank, pids)
    main()


def job(name, options, mishap=None, out=None):
    command = ["lcl", "run", "demo", "--data=data", f"--out={out or name}", "--until=pretrain"]
    command, tasks = srun.plan([*options.split(), *command, *as_options(SETTINGS)])
    fork, port = multiprocessing.get_context("fork"), {"MASTER_PORT": str(free_port())}
    pids = fork.Array("i", len(tasks), lock=False)
    running = [
        fork.Process(target=task, args=(name, command, each | port, mishap, pids)) for each in tasks
    ]
    for process in running:
        process.start()
    results = []
    for rank, process in enumerate(running):
        process.join(120)
        results.append([process.exitcode, Path(f"{name}-{rank}.log").read_text()])
        process.kill()
    return name, results


if __name__ == "__main__":
    torch.cpu._is_avx512_bf16_supported = lambda: False
    # Imports all that the jobs need.
    lcl_core.run("demo", "alone", data="data", settings=SETTINGS, until="pretrain")
    jobs = [
        job("two", "--nodes 2 --ntasks-per-node 1", unequal_nodes),
        job("stopped", "-n 3 --gpus-per-task=1", stop_the_idle_one),
        job("resumed", "--nodes 2 -n 3", blind_to_the_checkpoint, out="stopped"),
        job("failed", "-n 3", fail_in_a_step),
        job("killed", "-n 3", die_while_the_first_prepares),
        job("deaf", "-n 2", die_while_the_first_is_deaf),
        job("unshared", "-n 2", unshared_folder),
        job("seeds", "-n 2", own_seeds),
    ]
    Path("jobs.json").write_text(json.dumps(dict(jobs)))
