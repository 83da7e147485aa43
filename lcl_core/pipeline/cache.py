"""Stages: each is a function of its recipe, and is reused while that stays the same."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lcl_core.files import digest, writing_to
from lcl_core.support.formats import read_stamped, write_stamped
from lcl_core.support.progress import log
from lcl_core.training.runtime import Runtime
from lcl_core.training.state import CHECKPOINT

RECORD = "stage.json"


@dataclass(frozen=True)
class Step:
    """A line of a run's plan."""

    stage: str
    runs: bool
    reason: str
    key: str = ""

    def __str__(self) -> str:
        return f"{self.stage:<15}{'would run' if self.runs else 'reused':<11}{self.reason}"


@dataclass(frozen=True)
class Artifact:
    key: str
    folder: Path

    @property
    def exists(self) -> bool:
        """False only in a dry run."""
        return (self.folder / RECORD).exists()

    @property
    def seconds(self) -> float:
        return float(read_stamped(self.folder / RECORD, "stage")["seconds"])


class StageCache:
    def __init__(self, folder: Path, runtime: Runtime, dry: bool = False) -> None:
        self._folder, self._runtime, self.dry = folder, runtime, dry
        self.plan: list[Step] = []
        self.used: dict[str, Artifact] = {}

    def stage(
        self,
        name: str,
        recipe: dict[str, Any],
        build: Callable[[Path], object],
        everywhere: bool = False,
    ) -> Artifact:
        """`build` fills a folder, on the first process or `everywhere`.

        After an interruption it gets that folder back as it was left, and may go on from there.
        """
        runtime = self._runtime
        key = digest([name, recipe])
        artifact = Artifact(key, self._folder / f"{name}-{key}")
        if self.used.setdefault(artifact.folder.name, artifact) is not artifact:
            return artifact
        if runtime.broadcast(artifact.exists):
            self.plan.append(Step(name, False, "unchanged", key))
            return artifact
        partial = artifact.folder.with_suffix(".partial")
        reason = "resumes" if partial.exists() else self._why(name, recipe)
        self.plan.append(Step(name, True, reason, key))
        if self.dry:
            return artifact
        log.info("Stage %s (%s)", name, reason)
        start = time.monotonic()
        with writing_to(partial):
            partial.mkdir(parents=True, exist_ok=True)
            if everywhere or runtime.is_first:
                build(partial)
            runtime.barrier()
            if runtime.is_first:
                seconds = round(time.monotonic() - start, 1)
                write_stamped(partial / RECORD, "stage", {"recipe": recipe, "seconds": seconds})
                partial.rename(artifact.folder)
                (artifact.folder / CHECKPOINT).unlink(missing_ok=True)
        runtime.barrier()
        return artifact

    def alone(self) -> "StageCache":
        """The same stages, for work that the first process does without the others."""
        cache = StageCache(self._folder, Runtime(self._runtime.hardware))
        cache.plan = self.plan
        return cache

    def has(self, name: str) -> bool:
        """Whether this stage has finished here before, with any recipe."""
        return bool(self._records(name))

    def _records(self, name: str) -> list[Path]:
        return list(self._folder.glob(f"{name}-{'?' * 16}/{RECORD}"))

    def _why(self, name: str, recipe: dict[str, Any]) -> str:
        """What differs from the nearest earlier result of this stage."""
        earlier = self._records(name)
        changes = [list(_changes(read_stamped(p, "stage")["recipe"], recipe)) for p in earlier]
        fewest = min(changes, key=len, default=None)
        return "first run" if fewest is None else f"changed: {', '.join(fewest)}"


def _changes(old: Any, new: Any, path: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _changes(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif digest(old) != digest(new):
        yield path
