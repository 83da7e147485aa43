#!/usr/bin/env python3
"""A stand-in for SLURM's srun. Its nodes are all this machine, and have no GPU.

It sets the variables that srun(1) lists, and waits for every task. It kills none, even if asked,
so that a job is seen to end by itself.
"""

import argparse
import os
import subprocess
import sys


def plan(arguments):
    """The command, and each task's variables."""
    parser = argparse.ArgumentParser()
    for names in (["--nodes", "-N"], ["--ntasks", "-n"], ["--ntasks-per-node"]):
        parser.add_argument(*names, type=int)
    for name in ("--gpus-per-node", "--gpus-per-task", "--cpus-per-task", "--mem", "--time"):
        parser.add_argument(name)
    parser.add_argument("--kill-on-bad-exit", action="store_true")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    given = parser.parse_args(arguments)
    nodes = given.nodes or 1
    tasks = given.ntasks or nodes * (given.ntasks_per_node or 1)
    places = [(n, local) for n in range(nodes) for local in range(len(range(n, tasks, nodes)))]
    shared = {"SLURM_JOB_ID": os.getpid(), "SLURM_STEP_ID": 0}
    shared |= dict.fromkeys(["SLURM_NTASKS", "SLURM_STEP_NUM_TASKS"], tasks)
    shared |= dict.fromkeys(["SLURM_NNODES", "SLURM_STEP_NUM_NODES"], nodes)
    shared |= dict.fromkeys(["SLURM_NODELIST", "SLURM_STEP_NODELIST"], f"127.0.0.[1-{nodes}]")
    if given.ntasks_per_node:
        shared["SLURM_NTASKS_PER_NODE"] = given.ntasks_per_node
    variables = [
        shared | {"SLURM_PROCID": rank, "SLURM_NODEID": node, "SLURM_LOCALID": local}
        for rank, (node, local) in enumerate(places)
    ]
    return given.command, [{name: str(value) for name, value in v.items()} for v in variables]


if __name__ == "__main__":
    command, tasks = plan(sys.argv[1:])
    processes = [subprocess.Popen(command, env=os.environ | each) for each in tasks]
    sys.exit(max(abs(process.wait()) for process in processes))
