"""Joins the processes that torchrun or srun started."""

import os
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lightning_fabric import Fabric


@cache
def join_processes(kind: str) -> "Fabric | None":
    environ = os.environ
    by_torchrun = "LOCAL_WORLD_SIZE" in environ
    world = int(environ.get("WORLD_SIZE" if by_torchrun else "SLURM_STEP_NUM_TASKS", 1))
    if world == 1:
        return None
    from lightning_fabric import Fabric
    from lightning_fabric.plugins.environments import SLURMEnvironment, TorchElasticEnvironment
    from lightning_fabric.strategies import DDPStrategy

    nodes = (
        world // int(environ["LOCAL_WORLD_SIZE"]) if by_torchrun else int(environ["SLURM_NNODES"])
    )
    fabric = Fabric(
        accelerator=kind,
        devices=world // nodes,
        num_nodes=nodes,
        # The others wait while the first process prepares the data, which can take hours.
        strategy=DDPStrategy(timeout=timedelta(days=2)),
        plugins=[TorchElasticEnvironment() if by_torchrun else SLURMEnvironment()],
    )
    fabric.launch()
    return fabric
