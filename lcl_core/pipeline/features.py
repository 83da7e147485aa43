"""The stages that turn photographs into what a head learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.findings import measures
from lcl_core.data.items import PreparedPhoto
from lcl_core.imaging.appearance import describe
from lcl_core.imaging.gradability import quality
from lcl_core.imaging.picture import Picture
from lcl_core.inference.detector import LesionDetector, StoredDetector
from lcl_core.models.encoder import Embedder, Encoder
from lcl_core.models.frozen import FrozenEmbedder
from lcl_core.pipeline.ancestry import ModelRef
from lcl_core.pipeline.artifact import Artifact
from lcl_core.pipeline.cache import Stage
from lcl_core.pipeline.context import Context
from lcl_core.pipeline.detection import Detecting, plugin_revision
from lcl_core.pipeline.keys import Originals, Pictures
from lcl_core.pipeline.shards import Arrays, read_rows, write_shards
from lcl_core.support.parallel import ahead
from lcl_core.training.runtime import Runtime

#: Features are stored with every pool, so that another `grader.pooling` costs nothing.
_POOLS = ("mean", "max")


@dataclass(frozen=True)
class Embedding(Stage):
    name, everywhere = "embed", True
    encoder: ModelRef
    photographs: Pictures
    mirror: bool
    precision: str

    def build(self, folder: Path, runtime: Runtime) -> None:
        embedder = load_embedder(self.encoder, "-".join(_POOLS), self.mirror)
        frozen = FrozenEmbedder(embedder, runtime, in_place=True)

        def work(shard: Sequence[PreparedPhoto]) -> Arrays:
            pools = np.hsplit(frozen.embed(shard), len(_POOLS))
            return {name: each.copy() for name, each in zip(_POOLS, pools, strict=True)}

        write_shards(folder, self.photographs.items, work, runtime, "Embedding")


@dataclass(frozen=True)
class Measuring(Detecting):
    name = "measure"

    def build(self, folder: Path, runtime: Runtime) -> None:
        model = LesionDetector(StoredDetector.open(self.detector.path), runtime)

        def work(shard: Sequence[PreparedPhoto]) -> Arrays:
            load = partial(PreparedPhoto.picture, preprocessing=model.preprocessing)
            rows = model.over(shard, load, lambda picture: measures(model.maps(picture)))
            return {"measures": np.stack(list(rows))}

        write_shards(folder, self.photographs.items, work, runtime, "Measuring lesions")


@dataclass(frozen=True)
class Looking(Stage):
    """Each photograph's quality, and then its appearance."""

    name, everywhere = "looks", True
    photographs: Pictures

    def build(self, folder: Path, runtime: Runtime) -> None:
        def look(item: PreparedPhoto) -> NDArray[np.float64]:
            picture = Picture(item.pixels(), item.facts)
            return np.r_[quality(picture), describe(picture)]

        def work(shard: Sequence[PreparedPhoto]) -> Arrays:
            return {"looks": np.array(list(ahead(look, shard)), np.float32)}

        write_shards(folder, self.photographs.items, work, runtime, "Judging quality")


@dataclass(frozen=True)
class Columns:
    """Some of the arrays that a stage stored, with a row for each of its photographs."""

    #: The model that computed them. It is an ancestor of any head that learns from them.
    model: ModelRef | None
    artifact: Artifact
    photographs: Pictures
    arrays: tuple[str, ...]


@dataclass(frozen=True)
class Features:
    """Columns from any number of models, side by side."""

    sources: tuple[Columns, ...]

    def __add__(self, other: "Features") -> "Features":
        return Features(self.sources + other.sources)

    def of(self, wanted: Sequence[PreparedPhoto]) -> NDArray[np.float32]:
        blocks = [
            read_rows(each.artifact.folder, each.photographs.items, wanted, each.arrays)
            for each in self.sources
        ]
        return blocks[0] if len(blocks) == 1 else np.hstack(blocks)


def embed(context: Context, encoder: ModelRef, items: Sequence[PreparedPhoto]) -> Features:
    grading, photographs = context.config.grader, Pictures(items)
    stage = Embedding(encoder, photographs, grading.mirror, context.runtime.precision)
    pools = tuple(grading.pooling.split("-"))
    return Features((Columns(encoder, context.cache.run(stage), photographs, pools),))


def measure(context: Context, detector: ModelRef, items: Sequence[PreparedPhoto]) -> Features:
    stage = Measuring(detector, plugin_revision(detector), Originals(items), context.precision)
    return Features(
        (Columns(detector, context.cache.run(stage), stage.photographs, ("measures",)),)
    )


def look_at(context: Context, items: Sequence[PreparedPhoto]) -> Features:
    stage = Looking(Pictures(items))
    return Features((Columns(None, context.cache.run(stage), stage.photographs, ("looks",)),))


def load_embedder(model: ModelRef, pooling: str, mirror: bool) -> Embedder:
    return Embedder(Encoder.load(model.open("encoder", "grader")), pooling, mirror)
