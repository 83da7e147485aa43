"""Joins a run's sets, and finds which of their photographs are one picture or one person."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.groups import Groups, picture_groups, sharing_a_key
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import Photo, Problem
from lcl_core.data.seen import Seen
from lcl_core.data.splits import Mask
from lcl_core.imaging.picture import Preprocessing
from lcl_core.pipeline.cache import Stage, StageCache
from lcl_core.pipeline.inputs import Inputs
from lcl_core.pipeline.keys import Pictures
from lcl_core.pipeline.namespaces import aliases
from lcl_core.pipeline.preparation import PreparedSet, prepare_set
from lcl_core.training.runtime import Runtime

_VALUES = "values.npy"


class Numbering(Stage):
    """A stage that gives each photograph a number."""

    @abstractmethod
    def compute(self) -> NDArray[np.int_]: ...

    def build(self, folder: Path, runtime: Runtime) -> None:
        np.save(folder / _VALUES, self.compute())

    def values(self, cache: StageCache) -> NDArray[np.int_]:
        artifact = cache.run(self)
        return np.load(artifact.folder / _VALUES) if artifact.exists else self.compute()


@dataclass(frozen=True)
class Matching(Numbering):
    name = "duplicates"
    photographs: Pictures

    def compute(self) -> Groups:
        return picture_groups(self.photographs.items)


@dataclass(frozen=True)
class Gathered:
    """The sets whose splits are drawn, then those of `data.train`, then the marked photographs."""

    items: list[PreparedPhoto]
    drawn: slice
    added: slice
    marked: slice
    pictures: Groups
    #: Rows of `items`, each as a photograph of another cohort that it may belong to.
    aliases: list[tuple[int, PreparedPhoto]]
    #: Of the sets that are tested on, with the splits that they would have been given.
    unusable: list[Photo]
    problems: list[Problem]
    #: As in `PhotoSet`.
    oversampled: frozenset[Path] = frozenset()

    def people(self, count: int | None = None) -> Groups:
        """Among the first `count` photographs alone, or among all."""
        keys = [set(item.patient_keys) for item in self.items[:count]]
        for row, alias in self.aliases:
            if row < len(keys):
                keys[row] |= alias.patient_keys
        return sharing_a_key(keys, self.pictures[:count])

    def patients_in(self, record: Seen) -> Mask:
        known = record.covers_patients(self.items)
        rows = np.array([row for row, _ in self.aliases], np.intp)
        known[rows[record.covers_patients([alias for _, alias in self.aliases])]] = True
        return known


def gather(
    inputs: Inputs, marked: PreparedSet | None, preprocessing: Preprocessing, cache: StageCache
) -> Gathered:
    sets = [prepare_set(inputs.main, preprocessing, cache)]
    unusable = sets[0].unusable
    for each in inputs.for_pretraining:
        sets.append(_ungraded(prepare_set(each, preprocessing, cache)))
    if inputs.for_testing:
        # The main set's own test photographs stay out of training, and out of the metrics.
        own = [i.changed(grade=None) if i.photo.split == "test" else i for i in sets[0].items]
        other = prepare_set(inputs.for_testing, preprocessing, cache)
        sets[0] = replace(sets[0], items=own)
        sets.append(replace(other, items=[item.changed(split="test") for item in other.items]))
        unusable = [replace(photo, split="test") for photo in other.unusable]
    drawn = _count(sets)
    sets += [prepare_set(each, preprocessing, cache) for each in inputs.for_training]
    graded, problems = _count(sets), [problem for each in sets for problem in each.problems]
    sets += [marked] if marked else []
    items = [item for each in sets for item in each.items]
    # Without their stores, since the size of the pixels makes no difference.
    pictures = Matching(Pictures([replace(item, store=None) for item in items])).values(cache)
    others = aliases(items, [each.namespace for each in sets for _ in each.items])
    stretches = slice(0, drawn), slice(drawn, graded), slice(graded, len(items))
    oversampled = inputs.main.oversampled.union(*(e.oversampled for e in inputs.for_training))
    return Gathered(items, *stretches, pictures, others, unusable, problems, oversampled)


def _ungraded(photos: PreparedSet) -> PreparedSet:
    return replace(
        photos,
        items=[item.changed(grade=None, split="train") for item in photos.items],
        problems=[p for p in photos.problems if p.kind not in ("unlabelled", "missing_photograph")],
    )


def _count(sets: Sequence[PreparedSet]) -> int:
    return sum(len(each.items) for each in sets)
