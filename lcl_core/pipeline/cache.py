"""Stages: each is a function of one typed input, and is reused while that stays the same."""

import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from lcl_core.files import digest, writing_to
from lcl_core.pipeline.artifact import Artifact, finish, read_record
from lcl_core.pipeline.delegation import build_everywhere
from lcl_core.pipeline.keys import describe
from lcl_core.support.progress import log
from lcl_core.training.runtime import Runtime
from lcl_core.training.state import CHECKPOINT


class Stage(ABC):
    """A frozen dataclass. Its fields are all that `build` can read, and make its cache key."""

    name: ClassVar[str]
    #: Whether every process builds, or the first alone. The others get the stage as a pickle.
    everywhere: ClassVar[bool] = False

    @abstractmethod
    def build(self, folder: Path, runtime: Runtime) -> None:
        """Fills `folder`. After an interruption it gets it back as it was left."""

    @cached_property
    def inputs(self) -> dict[str, Any]:
        described: dict[str, Any] = describe(self)
        return described


@dataclass(frozen=True)
class Step:
    """A line of a run's plan."""

    stage: str
    runs: bool
    reason: str
    key: str = ""

    def __str__(self) -> str:
        return f"{self.stage:<15}{'would run' if self.runs else 'reused':<11}{self.reason}"


class StageCache:
    """Of several processes, only the first has one."""

    def __init__(self, folder: Path, runtime: Runtime, dry: bool = False) -> None:
        self._folder, self._runtime, self.dry = folder, runtime, dry
        self.plan: list[Step] = []
        self.used: dict[str, Artifact] = {}

    def run(self, stage: Stage, name: str | None = None) -> Artifact:
        """`name` tells several uses of one kind of stage apart."""
        name = name or stage.name
        key = digest([name, stage.inputs])
        folder = self._folder / f"{name}-{key}"
        if folder.name in self.used:
            return self.used[folder.name]
        artifact = Artifact.at(folder)
        if artifact.exists:
            self.plan.append(Step(name, False, "unchanged", key))
        else:
            reason = self._why(name, stage, folder)
            self.plan.append(Step(name, True, reason, key))
            if not self.dry:
                log.info("Stage %s (%s)", name, reason)
                artifact = self._build(stage, folder)
        self.used[folder.name] = artifact
        return artifact

    def _build(self, stage: Stage, folder: Path) -> Artifact:
        partial, start = folder.with_suffix(".partial"), time.monotonic()
        with writing_to(partial):
            partial.mkdir(parents=True, exist_ok=True)
            if stage.everywhere:
                earlier = (each.folder for each in self.used.values())
                build_everywhere(stage.build, partial, earlier, self._runtime)
            else:
                stage.build(partial, self._runtime.alone())
            finish(partial, stage.inputs, round(time.monotonic() - start, 1))
            if folder.exists():
                shutil.rmtree(folder)
            partial.rename(folder)
            (folder / CHECKPOINT).unlink(missing_ok=True)
            return Artifact.at(folder)

    def alone(self) -> "StageCache":
        """The same stages, for work that the first process does without the others."""
        cache = StageCache(self._folder, self._runtime.alone())
        cache.plan = self.plan
        return cache

    def has(self, name: str) -> bool:
        """Whether this stage has finished here before, with any input."""
        return bool(self._records(name))

    def _records(self, name: str) -> list[dict[str, Any]]:
        return [*filter(None, map(read_record, self._folder.glob(f"{name}-{'?' * 16}")))]

    def _why(self, name: str, stage: Stage, folder: Path) -> str:
        """What differs from the nearest earlier result of this stage."""
        if folder.with_suffix(".partial").exists():
            return "resumes"
        if folder.exists():
            return "damaged"
        changes = [list(_changes(each["recipe"], stage.inputs)) for each in self._records(name)]
        fewest = min(changes, key=len, default=None)
        return "first run" if fewest is None else f"changed: {', '.join(fewest)}"


def _changes(old: Any, new: Any, path: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _changes(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif digest(old) != digest(new):
        yield path
