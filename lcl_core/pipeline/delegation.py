"""The first process runs the pipeline, and the others build the stages that it sends them.

So one process reads the data, derives the keys and decides what is done already. The others cannot
come to another answer, whatever their hardware is or their file system remembers.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from lcl_core.pipeline.artifact import result_files
from lcl_core.support.progress import log
from lcl_core.support.shared_files import await_files
from lcl_core.training.loop import TooManyProcesses
from lcl_core.training.runtime import Runtime

Result = TypeVar("Result")
Build = Callable[[Path, Runtime], None]


@dataclass(frozen=True)
class _Order:
    build: Build
    folder: Path
    #: What the first process sees, and the build may read.
    files: list[Path]


def lead(work: Callable[[], Result], runtime: Runtime) -> Result:
    """The first process does `work`, and the others help it. All get its result."""
    if runtime.is_first:
        result = work()
        runtime.exchange(result)
        return result
    while isinstance(message := runtime.exchange()[0], _Order):
        _carry_out(message, runtime)
    return message


def build_everywhere(build: Build, folder: Path, earlier: Iterable[Path], runtime: Runtime) -> None:
    """Called within `lead`'s work. `earlier` are the folders of the stages before this one."""
    if runtime.world == 1:
        return build(folder, runtime)
    files = [file for each in earlier for file in result_files(each)]
    order = _Order(build, folder, [folder, *files])
    runtime.exchange(order)
    return _carry_out(order, runtime)


def _carry_out(order: _Order, runtime: Runtime) -> None:
    await_files(order.files)
    size = runtime.world
    while (usable := min(runtime.exchange(_build_on(size, order, runtime)))) < size:
        log.info("Its batch can be shared by %d of the %d processes.", usable, runtime.world)
        size = usable
    written = runtime.exchange(result_files(order.folder))
    if runtime.is_first:
        await_files(file for files in written for file in files)


def _build_on(size: int, order: _Order, runtime: Runtime) -> int:
    """Returns `size`, or a smaller one to try. Only training itself knows a plugin's batch."""
    if team := runtime.team(size):
        try:
            order.build(order.folder, team)
        except TooManyProcesses as error:
            return error.usable
    return size
