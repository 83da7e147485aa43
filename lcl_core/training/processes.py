"""Joins the processes that torchrun or srun started, and keeps them together."""

import atexit
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from functools import cache
from itertools import count
from typing import Any

from torch import distributed

from lcl_core.errors import LclError
from lcl_core.training.launch import Launch, read_launch
from lcl_core.training.pulse import Pulse
from lcl_core.training.signals import ending_at_signals

#: For a process to start, or to show that it is alive.
_PATIENCE = timedelta(minutes=5)
#: For a live process to reach the next exchange of tensors. It may be compiling or downloading.
_STEP_PATIENCE = timedelta(hours=1)


class Processes:
    """Every process calls each method, in the same order."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        #: The team's process group. None stands for torch's default one.
        self.group: Any = None
        self._team: tuple[int, str] | None = None
        self._pulse: Pulse | None = None
        self._numbers = count()
        self._host_has_group = distributed.is_initialized()
        url = f"tcp://{launch.host}:{launch.port}"
        with self._connecting():
            meeting = distributed.rendezvous(url, launch.rank, launch.world, timeout=_PATIENCE)
            self._store, *_ = next(meeting)
        atexit.register(self._disband)

    @contextmanager
    def together(self) -> Iterator[Pulse]:
        """Meanwhile, if one process fails, stops or dies, all of them end."""
        if self._pulse:
            yield self._pulse
            return
        rank, world = self.launch.rank, self.launch.world
        with self._connecting():
            pulse = Pulse(distributed.ProcessGroupGloo(self._new_store(), rank, world, _PATIENCE))
        self._pulse = pulse
        try:
            with pulse:
                yield pulse
        except BaseException:
            # The team may have an exchange under way, so it is not used again.
            self._team = None
            raise
        finally:
            self._pulse = None

    def exchange(self, value: Any = None) -> list[Any]:
        """Every process's value, in order of rank. The wait has no limit, and can be stopped."""
        with self.together() as pulse:
            return pulse.exchange(value)

    def form_team(self, size: int, kind: str) -> None:
        """Connects the first `size` processes, for tensors on this kind of device.

        The team is torch's default group, because libraries such as MMDetection reduce over that.
        """
        if self._team == (size, kind):
            return
        backend = "cpu:gloo,cuda:nccl" if kind == "cuda" else "gloo"
        self.exchange()
        if self._host_has_group:
            self.group = distributed.new_group(list(range(size)), _STEP_PATIENCE, backend)
        else:
            if distributed.is_initialized():
                distributed.destroy_process_group()
            store, rank = self._new_store(), self.launch.rank
            if rank < size:
                distributed.init_process_group(
                    backend, store=store, rank=rank, world_size=size, timeout=_STEP_PATIENCE
                )
        self._team = size, kind

    def _disband(self) -> None:
        if self._team and not self._host_has_group and distributed.is_initialized():
            distributed.destroy_process_group()

    def _new_store(self) -> distributed.Store:
        return distributed.PrefixStore(f"lcl/{next(self._numbers)}", self._store)

    @contextmanager
    def _connecting(self) -> Iterator[None]:
        launch = self.launch
        try:
            with ending_at_signals():
                yield
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise LclError(
                f"Process {launch.rank} of {launch.world} could not meet the others at "
                f"{launch.host}:{launch.port} ({cause:.200}). See that all have started, or set "
                "MASTER_ADDR, MASTER_PORT or GLOO_SOCKET_IFNAME."
            ) from error


@cache
def join_processes() -> Processes | None:
    launch = read_launch()
    return Processes(launch) if launch else None


@contextmanager
def together() -> Iterator[None]:
    """`Processes.together`, if torchrun or srun started several. Also a decorator."""
    processes = join_processes()
    with processes.together() if processes else nullcontext():
        yield
