"""The one training loop: detectors, pretraining and fine-tuning all run on it."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lcl_core.errors import LclError, Stopped
from lcl_core.support.parallel import ahead
from lcl_core.support.progress import log, progress
from lcl_core.support.seeds import derive, generator
from lcl_core.training.host import own_randomness
from lcl_core.training.logs import Logs
from lcl_core.training.runtime import Job, Runtime
from lcl_core.training.schedule import Schedule
from lcl_core.training.signals import stop_requests
from lcl_core.training.state import TrainingState

Batch = TypeVar("Batch")
Backward = Callable[[Tensor], None]

#: Reading a loss makes the host wait for an accelerator, so there it happens only this often.
_STEPS_BETWEEN_READS = 20


class TooManyProcesses(LclError):
    """Raised before any step. The pipeline then builds the stage on `usable` processes."""

    def __init__(self, batch_size: int, world: int, usable: int) -> None:
        super().__init__(f"A batch of {batch_size} suits {usable} processes, and not {world}.")
        self.usable = usable


class Task(ABC, Generic[Batch]):
    """What to train, and on what."""

    title: str
    model: nn.Module
    #: Items in an epoch.
    size: int

    @abstractmethod
    def load(self, items: NDArray[np.intp], rng: np.random.Generator) -> Batch:
        """This process's share of a batch, on the host. `items` and `rng` are the same on all."""

    @abstractmethod
    def step(self, batch: Batch, backward: Backward) -> Tensor:
        """Calls `backward` and returns the loss. Both are then averaged over the processes."""

    def after_step(self, done: int, total: int) -> None:
        """Called once the weights have taken step `done`, and before any checkpoint of it."""

    def validate(self) -> float | None:
        """A score after each epoch, equal on all processes. The best epoch's weights are kept."""
        return None


def train(task: Task[Any], schedule: Schedule, job: Job) -> list[float]:
    """Trains `task.model` in place, from a checkpoint if there is one. Returns each step's loss."""
    runtime = job.runtime
    if not (batch_size := min(schedule.batch_size, task.size)):
        raise LclError(f"{task.title}: there is nothing to train on.")
    task.model.train()
    if (usable := usable_processes(task.model, batch_size, runtime.world)) < runtime.world:
        raise TooManyProcesses(batch_size, runtime.world, usable)
    log.info("%s on %d x %s, %s", task.title, runtime.world, runtime.device.type, runtime.precision)
    per_epoch = task.size // batch_size
    total = schedule.total_steps(per_epoch)
    state = TrainingState(runtime.place(task.model), schedule, job)
    first = len(state.losses)

    @lru_cache(maxsize=2)
    def order(epoch: int) -> NDArray[np.intp]:
        return generator(job.seed, "order", epoch).permutation(task.size)

    def load(step: int) -> Any:
        epoch, place = divmod(step, per_epoch)
        items = order(epoch)[place * batch_size : (place + 1) * batch_size]
        return task.load(items, generator(job.seed, "batch", step))

    on_cpu = runtime.device.type == "cpu"
    unread: list[Tensor] = []
    saved_at = time.monotonic()
    with (
        _explaining_memory(task.title),
        own_randomness(),
        stop_requests() as stop,
        Logs(job, state.losses) as logs,
        progress(task.title, total, first) as report,
    ):
        batches = ahead(load, range(first, total), threads=1 if on_cpu else 4)
        for step, batch in enumerate(batches, start=first):
            torch.manual_seed(derive(job.seed, "step", step))
            unread.append(task.step(batch, state.backward).detach().float())
            state.update(schedule.rate(step, total))

            done = step + 1
            task.after_step(done, total)
            validates = type(task).validate is not Task.validate
            epoch_ends = done == total or (validates and done % per_epoch == 0)
            if not (on_cpu or epoch_ends or len(unread) == _STEPS_BETWEEN_READS):
                continue
            due = time.monotonic() - saved_at >= runtime.hardware.checkpoint_seconds
            losses, stopping, due = _agree(runtime, unread, stop.is_set(), due)
            if not all(map(math.isfinite, losses)):
                raise state.diverged(task.title, done)
            logs.add(losses)
            state.losses += losses
            if validates and epoch_ends:
                state.consider(task.validate)
            report(done, f"loss {losses[-1]:.3f}")
            if stopping or due:
                state.save(task.title)
                saved_at = time.monotonic()
            if stopping:
                raise Stopped(f"{task.title} stopped at step {done}. The same command resumes it.")
    state.finish(task.title)
    return state.losses


def usable_processes(model: nn.Module, batch_size: int, world: int) -> int:
    """The most that share a batch equally, so that it is the same batch on any number."""
    # Statistics of a single picture would normalise away what tells it from the others.
    normalises = any(
        isinstance(each, nn.modules.batchnorm._BatchNorm) and each.training
        for each in model.modules()
    )
    most = min(world, batch_size // 2 if normalises else batch_size)
    return max((size for size in range(1, most + 1) if batch_size % size == 0), default=1)


@contextmanager
def _explaining_memory(title: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise LclError(
            f"{title}: the GPU's memory is full. Lower pretrain.chunk_size for pretraining and "
            "batch_size for the rest, or use more GPUs."
        ) from error


def _agree(
    runtime: Runtime, unread: list[Tensor], stopping: bool, due: bool
) -> tuple[list[float], bool, bool]:
    """Empties `unread` into mean losses; a flag is raised if any process raised it."""
    flags = runtime.upload(np.array([stopping, due], np.float32))
    *losses, stops, dues = runtime.total(torch.cat([torch.stack(unread), flags])).tolist()
    unread.clear()
    return [loss / runtime.world for loss in losses], stops > 0, dues > 0
