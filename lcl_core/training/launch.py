"""What torchrun or srun tells a process about its job."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from lcl_core.errors import LclError

#: Below the ports that Linux hands out by itself.
_FIRST_PORT, _PORTS = 15_000, 15_000


@dataclass(frozen=True)
class Launch:
    rank: int
    world: int
    #: Its number among the processes of its node.
    local_rank: int
    #: Where the first process listens.
    host: str
    port: int


def read_launch(environ: Mapping[str, str] = os.environ) -> Launch | None:
    """None for a process on its own, as in a batch script that does not call srun."""
    by_torchrun = "LOCAL_WORLD_SIZE" in environ
    try:
        world = int(environ.get("WORLD_SIZE" if by_torchrun else "SLURM_STEP_NUM_TASKS", 1))
        if world == 1:
            return None
        names = ("RANK", "LOCAL_RANK") if by_torchrun else ("SLURM_PROCID", "SLURM_LOCALID")
        rank, local_rank = (int(environ[name]) for name in names)
        host = environ.get("MASTER_ADDR") or _first_node(environ)
        port = int(environ.get("MASTER_PORT") or _port_of_step(environ))
    except (KeyError, ValueError) as error:
        raise LclError(
            f"The variables of torchrun or srun are missing or not numbers ({error}). "
            "Start LCL with one of those two, or unset LOCAL_WORLD_SIZE and SLURM_STEP_NUM_TASKS."
        ) from error
    return Launch(rank, world, local_rank, host, port)


def _first_node(environ: Mapping[str, str]) -> str:
    """Of a list such as `gpu[07-09,12],fat1`. A step may have only some of its job's nodes."""
    if environ.get("SLURM_STEP_NUM_NODES", environ.get("SLURM_NNODES")) == "1":
        return "127.0.0.1"
    nodes = environ.get("SLURM_STEP_NODELIST") or environ.get("SLURM_NODELIST")
    return re.sub(r"\[(\d+)[^]]*]", r"\1", nodes or environ["SLURM_JOB_NODELIST"]).split(",")[0]


def _port_of_step(environ: Mapping[str, str]) -> int:
    """Differs between jobs, and between the steps of one, which may share a node."""
    job, step = (int(environ.get(name, 0)) for name in ("SLURM_JOB_ID", "SLURM_STEP_ID"))
    return _FIRST_PORT + (job + 997 * step) % _PORTS
