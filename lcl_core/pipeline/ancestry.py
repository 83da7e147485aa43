"""The models that a stage builds on, and what trained them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any, Self

from lcl_core.config.choices import Choice
from lcl_core.config.named_models import models_named
from lcl_core.data.seen import Seen
from lcl_core.models.exported import read_export
from lcl_core.models.folder import ModelFolder, open_model
from lcl_core.pipeline.artifact import Artifact
from lcl_core.pipeline.keys import parts


@dataclass(frozen=True)
class ModelRef:
    """A model that exists or, in a dry run, would."""

    cache_key: str
    path: Path
    exists: bool = True
    #: False for one that this run's stages made, under its leak gates.
    is_reused: bool = False

    @classmethod
    def made_by(cls, artifact: Artifact) -> Self:
        return cls(artifact.cache_key, artifact.folder, artifact.exists)

    @classmethod
    def reused(cls, model: ModelFolder) -> Self:
        return cls(model.identity, model.path, is_reused=True)

    def open(self, *kinds: str) -> ModelFolder:
        return open_model(self.path, *kinds)


def ancestry(value: Any) -> Seen:
    """What trained every model that `value` names, through its plugins' options too."""
    return _union(map(_record, parts(value)))


def outside_ancestry(value: Any) -> Seen:
    """The same, for the models that were trained elsewhere."""
    outside = (p for p in parts(value) if not isinstance(p, ModelRef) or p.is_reused)
    return _union(map(_record, outside))


def _record(part: Any) -> Seen | None:
    if isinstance(part, Choice):
        upstream: Seen = part.create().upstream()
        return upstream
    path = part.path if isinstance(part, ModelRef) else part
    if not isinstance(path, Path):
        return None
    if models := models_named(path):
        return _union(each.seen() for each in models)
    export = read_export(path)
    return export.seen if export else None


def _union(records: Iterable[Seen | None]) -> Seen:
    return reduce(or_, filter(None, records), Seen.of())
