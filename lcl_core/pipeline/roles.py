"""Decides what each photograph may be used for, so that no test figure is trained on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcl_core.config.schema import Config, Data
from lcl_core.data.audit import find_repeats
from lcl_core.data.groups import Groups, person_groups, picture_groups
from lcl_core.data.items import PreparedPhoto, contents
from lcl_core.data.records import SPLITS, Problem, counted
from lcl_core.data.splits import TEST, TRAIN, VAL, Mask, carve, given_splits, highest_in_group
from lcl_core.files import digest
from lcl_core.pipeline.cache import StageCache
from lcl_core.pipeline.cohort import Cohort
from lcl_core.pipeline.inputs import Inputs
from lcl_core.pipeline.preparation import prepare_all, prepare_items

_REASONS = {
    "leak": "kept from the grader, as copies or patients of a held-out split",
    "withheld": "kept from training, as a set in data.train holds them or their patients out",
    "seen_by_model": "kept from the test, as they trained a reused model",
    "detector_leak": "kept from the detector, as copies or patients of a test set",
    "seen_by_detector": "kept from the detector's test, as they trained it",
}


def assemble(
    config: Config,
    inputs: Inputs,
    marked: list[PreparedPhoto],
    scores_detector: bool,
    cache: StageCache,
) -> Cohort:
    items, problems = prepare_all(inputs, config.preprocessing, cache)
    base = slice(len(items))
    for extra in inputs.for_training:
        more, bad = prepare_items(extra, config.preprocessing, cache)
        items += more
        problems += bad
    marked, data = _with_patients(marked, items), config.data
    everything, own, theirs = items + marked, slice(len(items)), slice(len(items), None)
    recipe = {"photographs": digest([item.facts.fingerprint for item in everything])}
    pictures = _saved(cache, "duplicates", recipe, lambda: picture_groups(everything))
    problems += find_repeats(items, pictures[own])
    people = person_groups(everything, pictures)
    seen = highest_in_group(inputs.seen.covers(everything).astype(int), people) > 0

    # Splits depend on these photographs alone, so that arms with and without marks share them.
    splits, given = np.full(len(items), TRAIN), given_splits(items)
    own_people = person_groups(items[base], pictures[base])
    splits[base] = _graded_splits(items[base], own_people, seen[base], data, cache)
    held_elsewhere = given != TRAIN
    held_elsewhere[base] = False
    withheld = np.isin(people[own], people[own][held_elsewhere]) & (splits != TEST)
    # Cross-validation leaves the given test set untouched.
    spared = (given == TEST) & bool(data.folds) & ~held_elsewhere
    leaks = (splits < highest_in_group(splits, people[own])) & ~withheld
    stale = (splits == TEST) & seen[own] & ~spared
    kept = ~(leaks | stale | spared | withheld)

    barred = spared if data.folds and data.pretrain_on_folds else splits == TEST
    shows_test_person = np.isin(people[theirs], people[own][barred | held_elsewhere])
    marked, from_detector, tests_detector = _marked_roles(
        marked, people[theirs], shows_test_person, seen[theirs], scores_detector, config
    )
    left_out = _left_out(items, leak=leaks, withheld=withheld, seen_by_model=stale) + from_detector
    placed = _placed(items, splits, kept)
    taken = np.isin(people[own], people[theirs][tests_detector])
    taken |= np.isin(pictures[own], pictures[theirs])
    free = {
        id(item): picture
        for item, picture, is_taken in zip(
            placed, pictures[own][kept].tolist(), taken[kept], strict=True
        )
        if not is_taken
    }
    return Cohort(placed, people[own][kept], marked, left_out, problems, free)


def _graded_splits(
    items: list[PreparedPhoto], people: Groups, seen: Mask, data: Data, cache: StageCache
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
    marked: list[PreparedPhoto],
    people: Groups,
    shows_test_person: Mask,
    seen: Mask,
    scores_detector: bool,
    config: Config,
) -> tuple[list[PreparedPhoto], list[Problem], Mask]:
    """Those in use, those left out, and which are test photographs, spared ones included."""
    lesions, given = config.lesions, given_splits(marked)
    splits = np.where((given == TEST) & scores_detector, TEST, TRAIN)
    spared = (splits == TEST) & (lesions.score_on == "validation")
    if scores_detector and not ((splits == TEST) & ~spared).any():
        held, stretch = given == VAL, (0, lesions.test_fraction)
        if not held.any():
            held = carve(marked, people, splits, ~held, stretch, config.data.seed)
        splits[held] = TEST
    would_train = (splits == TRAIN) & (config.reuse.detector is None)
    leaks = would_train & (shows_test_person | (highest_in_group(splits, people) == TEST))
    stale = (splits == TEST) & seen & ~spared
    left_out = _left_out(marked, detector_leak=leaks, seen_by_detector=stale)
    return _placed(marked, splits, ~(leaks | stale | spared)), left_out, splits == TEST


def _with_patients(
    marked: list[PreparedPhoto], items: Sequence[PreparedPhoto]
) -> list[PreparedPhoto]:
    """Marks name no patients, so those come from the graded copy, or from the file's name."""
    known = {item.facts.digest: item for item in items if item.patient}
    result = []
    for item in marked:
        copy = known.get(item.facts.digest, item)
        known_as = item.changed(patient=copy.photo.patient, identity=copy.photo.identity)
        result.append(replace(known_as, cohort=copy.cohort))
    return result


def _saved(
    cache: StageCache, name: str, recipe: dict[str, Any], compute: Callable[[], NDArray[np.int_]]
) -> NDArray[np.int_]:
    def build(folder: Path) -> None:
        np.save(folder / "values.npy", compute())

    artifact = cache.stage(name, recipe, build)
    return np.load(artifact.folder / "values.npy") if artifact.exists else compute()


def _placed(
    items: Sequence[PreparedPhoto], splits: NDArray[np.int_], kept: Mask
) -> list[PreparedPhoto]:
    return [items[i].changed(split=SPLITS[splits[i]]) for i in np.flatnonzero(kept).tolist()]


def _left_out(items: Sequence[PreparedPhoto], **masks: Mask) -> list[Problem]:
    files = {
        kind: [items[i].photo.path for i in np.flatnonzero(m).tolist()] for kind, m in masks.items()
    }
    return [problem for kind in files for problem in counted(kind, _REASONS[kind], files[kind])]
