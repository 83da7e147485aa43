"""Draws the splits that a set does not give."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcl_core.config.schema import Config, Data
from lcl_core.data.groups import Groups
from lcl_core.data.items import PreparedPhoto, contents
from lcl_core.data.splits import TEST, TRAIN, VAL, Mask, carve, given_splits
from lcl_core.files import digest
from lcl_core.pipeline.gathering import Numbering

#: With fewer grades, a run that adapts spares none for a test set, and cross-validates.
_ENOUGH_TO_SPLIT = 500


@dataclass(frozen=True)
class Splitting(Numbering):
    name = "split"
    items: list[PreparedPhoto]
    people: Groups
    #: Who trained a reused model or was chosen for grading, and so goes to the test set last.
    seen: Mask
    seed: int
    folds: int | None
    fold: int
    #: 0 if no test set may be drawn.
    test_fraction: float
    validation_fraction: float

    @cached_property
    def inputs(self) -> dict[str, Any]:
        """Splits are a saved decision: neither a corrected grade nor a new release moves them."""
        facts = (given_splits(self.items), self._graded, self.people, self.seen)
        settings = {name: v for name, v in vars(self).items() if isinstance(v, int | float | None)}
        roles = digest([each.tolist() for each in facts])
        return {"photographs": contents(self.items), "roles": roles} | settings

    @property
    def _graded(self) -> Mask:
        return np.array([item.photo.grade is not None for item in self.items], bool)

    def compute(self) -> NDArray[np.int_]:
        items, people, graded = self.items, self.people, self._graded
        splits = given_splits(items)
        if self.folds:
            splits[splits == VAL] = TRAIN
            stretch = (self.fold / self.folds, (self.fold + 1) / self.folds)
            splits[carve(items, people, splits, graded, stretch, self.seed)] = TEST
        elif not (graded & (splits == TEST)).any():
            stretch = (0, self.test_fraction)
            splits[carve(items, people, splits, graded, stretch, self.seed, self.seen)] = TEST
            if self.test_fraction and self.seen[graded & (given_splits(items) == TRAIN)].all():
                # A reused model knows the whole training split, so only validation can test it.
                splits[(splits == VAL) & ~self.seen] = TEST
        if not (graded & (splits == VAL)).any():
            stretch = (0, self.validation_fraction)
            splits[carve(items, people, splits, graded, stretch, self.seed + 1)] = VAL
        return splits


def graded_splitting(
    config: Config, items: list[PreparedPhoto], people: Groups, seen: Mask
) -> Splitting:
    data = config.data
    # With no grade in `data.test`, the main set must not stand in for it.
    untestable = data.test and all(i.photo.grade is None for i in items if i.photo.split == "test")
    fractions = 0 if untestable else data.test_fraction, data.validation_fraction
    if config.adapts:
        count = sum(i.photo.grade is not None and not s for i, s in zip(items, seen, strict=True))
        fractions = fractions[0] if count >= _ENOUGH_TO_SPLIT or _asks_for_test(config) else 0, 0
    return Splitting(items, people, seen, data.seed, data.folds, data.fold, *fractions)


def _asks_for_test(config: Config) -> bool:
    """A saved config cannot say who set a key, so a changed one counts too."""
    is_changed = config.data.test_fraction != Data().test_fraction
    return config.data.limits_labels or is_changed or config.was_set("data.test_fraction")


def marked_splits(
    config: Config, marked: list[PreparedPhoto], people: Groups, scores_detector: bool
) -> tuple[NDArray[np.int_], Mask]:
    """Their splits, and which of the test photographs are spared from being scored."""
    lesions, given = config.lesions, given_splits(marked)
    splits = np.where((given == TEST) & scores_detector, TEST, TRAIN)
    spared = (splits == TEST) & (lesions.score_on == "validation")
    if scores_detector and not ((splits == TEST) & ~spared).any():
        held, stretch = given == VAL, (0, lesions.test_fraction)
        if not held.any():
            held = carve(marked, people, splits, ~held, stretch, config.data.seed)
        splits[held] = TEST
    return splits, spared
