"""What a run's stages are made from, and the one way to a stage that trains."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from lcl_core.config.schema import Config
from lcl_core.data.gate import Gate
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.seen import Seen
from lcl_core.models.provenance import provenance
from lcl_core.pipeline.ancestry import ancestry, outside_ancestry
from lcl_core.pipeline.artifact import Artifact
from lcl_core.pipeline.cache import Stage, StageCache
from lcl_core.pipeline.cohort import Cohort
from lcl_core.pipeline.keys import parts
from lcl_core.support.seeds import derive
from lcl_core.training.runtime import Job, Runtime


class Training(Stage):
    """A stage that makes a model. Whatever its fields hold counts as having trained it."""

    @property
    def handed(self) -> list[PreparedPhoto]:
        return [each for each in parts(self) if isinstance(each, PreparedPhoto)]

    def record(self) -> Seen:
        return Seen.of(self.handed) | ancestry(self)

    def made(self) -> dict[str, Any]:
        return provenance(self.inputs, len(self.handed))


def seeded_job(runtime: Runtime, folder: Path, seed: int, purpose: str) -> Job:
    """Also seeds torch, for the weights that the stage is about to create."""
    job = Job(runtime, folder, derive(seed, purpose))
    torch.manual_seed(job.seed)
    return job


@dataclass(frozen=True)
class Context:
    config: Config
    cohort: Cohort
    cache: StageCache
    runtime: Runtime

    @property
    def precision(self) -> str:
        """As it is set: under `auto`, another device must not repeat days of training."""
        return self.config.hardware.precision

    def train(self, stage: Training, gates: Sequence[Gate]) -> Artifact:
        """`gates` has one for each test set whose metrics depend on this stage."""
        handed, ancestors = stage.handed, outside_ancestry(stage)
        for gate in gates:
            gate.require(f"stage '{stage.name}'", handed, ancestors)
        return self.cache.run(stage)
