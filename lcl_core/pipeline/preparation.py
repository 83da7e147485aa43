"""The stage that prepares photographs."""

from collections.abc import Sequence
from dataclasses import replace

from lcl_core.data.items import PreparedPhoto, usable
from lcl_core.data.records import Dataset, Problem
from lcl_core.data.store import Store, write_store
from lcl_core.errors import LclError
from lcl_core.files import signature
from lcl_core.imaging.picture import Preprocessing
from lcl_core.pipeline.cache import StageCache
from lcl_core.pipeline.inputs import Inputs, PhotoSet


class NotPrepared(Exception):
    """A dry run cannot look past photographs that have not been prepared."""


def prepare_items(
    photos: PhotoSet, preprocessing: Preprocessing, cache: StageCache
) -> tuple[list[PreparedPhoto], list[Problem]]:
    store = photos.store
    if store is None or store.preprocessing != preprocessing:
        paths = [photo.path for photo in photos.dataset.photos]
        recipe = {"files": signature(paths), "preprocessing": preprocessing.dump()}
        artifact = cache.stage(
            "prepare", recipe, lambda folder: write_store(paths, Store(folder, preprocessing))
        )
        if not artifact.exists:
            raise NotPrepared
        store = Store(artifact.folder, preprocessing)
    items, bad = usable(photos.dataset.photos, list(store.outcomes()), photos.cohort, store)
    return items, photos.dataset.problems + bad


def prepare_again(
    items: Sequence[PreparedPhoto], preprocessing: Preprocessing, cache: StageCache
) -> list[PreparedPhoto]:
    """The same photographs, at another size."""
    if all(item.store and item.store.preprocessing == preprocessing for item in items):
        return list(items)
    photos = PhotoSet("", Dataset([item.photo for item in items]), None)
    prepared, problems = prepare_items(photos, preprocessing, cache)
    if len(prepared) < len(items):
        raise LclError(f"Photographs are needed at size {preprocessing.size}, but: {problems[0]}.")
    for item, again in zip(items, prepared, strict=True):
        if item.facts.digest != again.facts.digest:
            raise LclError(f"{item.photo.path}: has changed since it was prepared.")
    return [
        replace(item, facts=again.facts, store=again.store, row=again.row)
        for item, again in zip(items, prepared, strict=True)
    ]


def prepare_all(
    inputs: Inputs, preprocessing: Preprocessing, cache: StageCache
) -> tuple[list[PreparedPhoto], list[Problem]]:
    """The main set, then those for pretraining, then the one for testing."""
    items, problems = prepare_items(inputs.main, preprocessing, cache)
    for extra in inputs.for_pretraining:
        more, bad = prepare_items(extra, preprocessing, cache)
        items += [item.changed(grade=None, split="train") for item in more]
        problems += [each for each in bad if each.kind not in ("unlabelled", "missing_photograph")]
    if inputs.for_testing:
        more, bad = prepare_items(inputs.for_testing, preprocessing, cache)
        # The main set's own test photographs stay out of training, and out of the figure.
        items = [i.changed(grade=None) if i.photo.split == "test" else i for i in items]
        items += [item.changed(split="test") for item in more]
        problems += bad
    return items, problems
