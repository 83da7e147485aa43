"""Decides what each photograph may be used for, so that no test figure is trained on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lcl_core.config.schema import Config, Data
from lcl_core.data.audit import find_repeats
from lcl_core.data.groups import Groups, person_groups, picture_groups, same
from lcl_core.data.labels import patient_in_name
from lcl_core.data.records import SPLITS, Photo, Problem, Split, counted
from lcl_core.data.splits import TEST, TRAIN, VAL, Mask, carve, given_splits, highest_in_group
from lcl_core.data.store import Item, Store, contents, signature, usable, write_store
from lcl_core.files import digest
from lcl_core.imaging.picture import Preprocessing
from lcl_core.pipeline.cache import StageCache
from lcl_core.pipeline.inputs import Inputs, PhotoSet


class NotPrepared(Exception):
    """A dry run cannot look past photographs that have not been prepared."""


@dataclass(frozen=True)
class Cohort:
    #: The photographs in use, each with its final split, and who they show.
    items: list[Item]
    people: Groups
    #: Marked photographs: `train` ones may train a detector, and `test` ones may score it.
    marked: list[Item]
    #: Photographs that were kept from training or testing, each with the reason.
    left_out: list[Problem]
    problems: list[Problem]

    def split(self, *splits: Split) -> list[Item]:
        return [item for item in self.items if item.photo.split in splits]

    def graded(self, *splits: Split) -> list[Item]:
        return [item for item in self.split(*splits) if item.photo.grade is not None]

    def people_of(self, items: Sequence[Item]) -> Groups:
        """Numbered among `items` alone, so other photographs do not change the numbers."""
        person = {
            id(item): each for item, each in zip(self.items, self.people.tolist(), strict=True)
        }
        return same(person[id(item)] for item in items)


def prepare_items(
    photos: PhotoSet, preprocessing: Preprocessing, cache: StageCache
) -> tuple[list[Item], list[Problem]]:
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


def assemble(
    config: Config, inputs: Inputs, marked: list[Item], scores_detector: bool, cache: StageCache
) -> Cohort:
    items, problems = prepare_items(inputs.main, config.preprocessing, cache)
    for extra in inputs.for_pretraining:
        more, bad = prepare_items(extra, config.preprocessing, cache)
        items += [_with(item, grade=None, split="train") for item in more]
        problems += [each for each in bad if each.kind not in ("unlabelled", "missing_photograph")]
    if inputs.for_testing:
        more, bad = prepare_items(inputs.for_testing, config.preprocessing, cache)
        # The main set's own test photographs stay out of training, and out of the figure.
        items = [_with(i, grade=None) if i.photo.split == "test" else i for i in items]
        items += [_with(item, split="test") for item in more]
        problems += bad
    marked = _with_patients(marked, items)

    count = len(items)
    pictures = _saved(
        cache, "duplicates", _identity(items + marked), lambda: picture_groups(items + marked)
    )
    people = person_groups(items + marked, pictures)
    problems += find_repeats(items, pictures[:count])
    # Splits depend on these photographs alone, so that arms with and without marks share them.
    own_people = person_groups(items, pictures[:count])
    seen = inputs.seen.covers(items + marked)
    seen = highest_in_group(seen.astype(int), people).astype(bool)
    splits = _graded_splits(items, own_people, seen[:count], config.data, cache)

    given = given_splits(items)
    spared = (given == TEST) & bool(config.data.folds)
    leaks = splits < highest_in_group(splits, people[:count])
    stale = (splits == TEST) & seen[:count] & ~spared
    kept = ~(leaks | stale | spared)
    left_out = [
        *_named(
            "leak", "kept from the grader, as copies or patients of a held-out split", items, leaks
        ),
        *_named(
            "seen_by_model", "kept from the test, as they trained a reused model", items, stale
        ),
    ]
    barred = spared if config.data.folds and config.data.pretrain_on_folds else splits == TEST
    shows_test_person = np.isin(people[count:], people[:count][barred])
    marked, kept_from_detector = _marked_roles(
        marked, people[count:], shows_test_person, seen[count:], scores_detector, config
    )
    final = [_with(item, split=SPLITS[split]) for item, split in zip(items, splits, strict=True)]
    return Cohort(
        _where(final, kept), people[:count][kept], marked, left_out + kept_from_detector, problems
    )


def _graded_splits(
    items: list[Item], people: Groups, seen: Mask, data: Data, cache: StageCache
) -> NDArray[np.int_]:
    graded = np.array([item.photo.grade is not None for item in items], bool)
    given = given_splits(items)

    def assign() -> NDArray[np.int_]:
        splits = given.copy()
        if data.folds:
            splits[splits == VAL] = TRAIN
            stretch = (data.fold / data.folds, (data.fold + 1) / data.folds)
            splits[carve(items, people, splits, graded, stretch, data.seed)] = TEST
        elif not data.test and not (graded & (splits == TEST)).any():
            stretch = (0, data.test_fraction)
            splits[carve(items, people, splits, graded, stretch, data.seed, seen)] = TEST
        if not (graded & (splits == VAL)).any():
            stretch = (0, data.validation_fraction)
            splits[carve(items, people, splits, graded, stretch, data.seed + 1)] = VAL
        return splits

    # The grades are not in the recipe, so correcting one keeps the splits.
    settings = data.model_dump(
        include={"seed", "folds", "fold", "test_fraction", "validation_fraction"}
    )
    facts = digest([each.tolist() for each in (given, graded, people, seen)])
    return _saved(
        cache, "split", {"photographs": contents(items), "roles": facts} | settings, assign
    )


def _marked_roles(
    marked: list[Item],
    people: Groups,
    shows_test_person: Mask,
    seen: Mask,
    scores_detector: bool,
    config: Config,
) -> tuple[list[Item], list[Problem]]:
    lesions, given = config.lesions, given_splits(marked)
    splits = np.where((given == TEST) & scores_detector, TEST, TRAIN)
    spared = (splits == TEST) & (lesions.score_on == "validation")
    if scores_detector and not ((splits == TEST) & ~spared).any():
        everything, stretch = np.ones(len(marked), bool), (0, lesions.test_fraction)
        held = given == VAL
        held = (
            held
            if held.any()
            else carve(marked, people, splits, everything, stretch, config.data.seed)
        )
        splits[held] = TEST
    trains = config.reuse.detector is None
    leaks = (
        (splits == TRAIN)
        & trains
        & (shows_test_person | (highest_in_group(splits, people) == TEST))
    )
    stale = (splits == TEST) & seen & ~spared
    final = [_with(item, split=SPLITS[split]) for item, split in zip(marked, splits, strict=True)]
    return _where(final, ~(leaks | stale | spared)), [
        *_named(
            "detector_leak",
            "kept from the detector, as copies or patients of a test set",
            marked,
            leaks,
        ),
        *_named(
            "seen_by_detector", "kept from the detector's test, as they trained it", marked, stale
        ),
    ]


def _with_patients(marked: list[Item], items: Sequence[Item]) -> list[Item]:
    """Marks name no patients, so those come from the graded copy, or from the file's name."""
    known = {item.facts.digest: item for item in items if item.patient}
    result = []
    for item in marked:
        if copy := known.get(item.facts.digest):
            item = replace(_with(item, patient=copy.photo.patient), cohort=copy.cohort)
        result.append(
            _with(item, patient=item.photo.patient or patient_in_name(item.photo.path.name)[0])
        )
    return result


def _saved(
    cache: StageCache, name: str, recipe: dict[str, object], compute: Callable[[], NDArray[np.int_]]
) -> NDArray[np.int_]:
    def build(folder: Path) -> None:
        np.save(folder / "values.npy", compute())

    artifact = cache.stage(name, recipe, build)
    return np.load(artifact.folder / "values.npy") if artifact.exists else compute()


def _identity(items: Sequence[Item]) -> dict[str, object]:
    return {"photographs": digest([item.facts.fingerprint for item in items])}


def _with(item: Item, **changes: object) -> Item:
    photo: Photo = replace(item.photo, **changes)  # type: ignore[arg-type]
    return replace(item, photo=photo)


def _where(items: Sequence[Item], mask: Mask) -> list[Item]:
    return [item for item, wanted in zip(items, mask, strict=True) if wanted]


def _named(kind: str, what: str, items: Sequence[Item], mask: Mask) -> list[Problem]:
    return counted(kind, what, [item.photo.path for item in _where(items, mask)])
