"""What every stage of a run is given."""

from dataclasses import dataclass
from pathlib import Path

import torch

from lcl_core.config.schema import Config
from lcl_core.models.folder import ModelFolder, open_model
from lcl_core.pipeline.cache import Artifact, StageCache
from lcl_core.pipeline.cohort import Cohort
from lcl_core.support.seeds import derive
from lcl_core.training.runtime import Job, Runtime


@dataclass(frozen=True)
class Context:
    config: Config
    cohort: Cohort
    cache: StageCache
    runtime: Runtime

    def job(self, folder: Path, purpose: str, seed: int | None = None) -> Job:
        """Also seeds torch, for the weights that the stage is about to create."""
        job = Job(self.runtime, folder, derive(self.config.seed if seed is None else seed, purpose))
        torch.manual_seed(job.seed)
        return job


@dataclass(frozen=True)
class ModelRef:
    """A model that exists or, in a dry run, would."""

    key: str
    path: Path

    @classmethod
    def made_by(cls, artifact: Artifact) -> "ModelRef":
        return cls(artifact.key, artifact.folder)

    @classmethod
    def reused(cls, model: ModelFolder) -> "ModelRef":
        return cls(model.identity, model.path)

    def open(self, *kinds: str) -> ModelFolder:
        return open_model(self.path, *kinds)
