"""The stage that prepares photographs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lcl_core.data.items import PreparedPhoto, usable
from lcl_core.data.records import Photo, Problem
from lcl_core.data.store import Store, write_store
from lcl_core.errors import LclError
from lcl_core.imaging.picture import Preprocessing
from lcl_core.pipeline.cache import Stage, StageCache
from lcl_core.pipeline.inputs import PhotoSet
from lcl_core.pipeline.keys import Files
from lcl_core.pipeline.namespaces import Namespace
from lcl_core.support.formats import VERSIONS
from lcl_core.training.runtime import Runtime


class NotPrepared(Exception):
    """A dry run cannot look past photographs that have not been prepared."""


@dataclass(frozen=True)
class Preparing(Stage):
    name = "prepare"
    files: Files
    preprocessing: Preprocessing
    #: It rises when photographs are read or cropped otherwise.
    version: int = VERSIONS["prepared"]

    def build(self, folder: Path, runtime: Runtime) -> None:
        write_store(self.files.paths, Store(folder, self.preprocessing))


@dataclass(frozen=True)
class PreparedSet:
    namespace: Namespace
    items: list[PreparedPhoto]
    unusable: list[Photo]
    problems: list[Problem]


def prepare_set(photos: PhotoSet, preprocessing: Preprocessing, cache: StageCache) -> PreparedSet:
    store, listed = photos.store, photos.dataset.photos
    if store is None or store.preprocessing != preprocessing:
        store = _store(listed, preprocessing, cache)
    elif store.rows() != len(listed):
        raise LclError(f"{store.folder}: is cut short. Run lcl prepare again to mend it.")
    items, bad = usable(listed, list(store.outcomes()), photos.namespace.cohort, store)
    rows = {item.row for item in items}
    unusable = [photo for row, photo in enumerate(listed) if row not in rows]
    return PreparedSet(photos.namespace, items, unusable, photos.dataset.problems + bad)


def prepare_again(
    items: Sequence[PreparedPhoto], preprocessing: Preprocessing, cache: StageCache
) -> list[PreparedPhoto]:
    """The same photographs, at another size."""
    if all(item.store and item.store.preprocessing == preprocessing for item in items):
        return list(items)
    store, result = _store([item.photo for item in items], preprocessing, cache), []
    for row, (item, facts) in enumerate(zip(items, store.outcomes(), strict=True)):
        if isinstance(facts, Exception):
            raise LclError(f"{item.photo.path}: is needed at another size, but: {facts}.")
        if facts.digest != item.facts.digest:
            raise LclError(f"{item.photo.path}: has changed since it was prepared.")
        result.append(replace(item, facts=facts, store=store, row=row))
    return result


def _store(photos: Sequence[Photo], preprocessing: Preprocessing, cache: StageCache) -> Store:
    artifact = cache.run(Preparing(Files([photo.path for photo in photos]), preprocessing))
    if not artifact.exists:
        raise NotPrepared
    return Store(artifact.folder, preprocessing)
