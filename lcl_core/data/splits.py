"""Seeded, stratified splits that keep a person's photographs together."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.groups import Groups, members
from lcl_core.data.items import PreparedPhoto
from lcl_core.support.seeds import derive

TRAIN, VAL, TEST = 0, 1, 2
Mask = NDArray[np.bool_]


def given_splits(items: Sequence[PreparedPhoto]) -> NDArray[np.int_]:
    codes = {None: TRAIN, "train": TRAIN, "val": VAL, "test": TEST}
    return np.array([codes[item.photo.split] for item in items], np.int_)


def highest_in_group(values: NDArray[np.int_], groups: Groups) -> NDArray[np.int_]:
    highest = np.zeros(groups.max(initial=0) + 1, np.int_)
    np.maximum.at(highest, groups, values)
    return highest[groups]


def stratified_shares(
    items: Sequence[PreparedPhoto], groups: Groups, among: Mask, seed: int, last: Mask | None = None
) -> NDArray[np.float64]:
    """Lays the groups of `among` out from 0 to 1, so that any stretch has all grades' mix.

    A photograph gets the middle of its group's place, and infinity outside `among`. The order
    follows the pictures' contents, not their names. Groups with any of `last` go last in their
    grade.
    """
    chosen = np.flatnonzero(among)
    parts = [chosen[part] for part in members(groups[chosen])]
    grades = np.array([max(items[i].photo.grade or 0 for i in part) for part in parts])
    lots = np.array([derive(seed, min(items[i].facts.digest for i in part)) for part in parts])
    late = np.array([last is not None and last[part].any() for part in parts])
    sizes = np.array([len(part) for part in parts])
    places = np.empty(len(parts))
    for grade in np.unique(grades):
        stratum = np.flatnonzero(grades == grade)
        order = stratum[np.lexsort((lots[stratum], late[stratum]))]
        places[order] = _midpoints(sizes[order])
    order = np.lexsort((lots, places))
    shares = np.full(len(items), np.inf)
    for part, share in zip(order, _midpoints(sizes[order]), strict=True):
        shares[parts[part]] = share
    return shares


def _midpoints(sizes: NDArray[np.int_]) -> NDArray[np.float64]:
    return np.asarray((np.cumsum(sizes) - sizes / 2) / max(sizes.sum(), 1))


def carve(
    items: Sequence[PreparedPhoto],
    groups: Groups,
    splits: NDArray[np.int_],
    eligible: Mask,
    stretch: tuple[float, float],
    seed: int,
    avoid: Mask | None = None,
) -> Mask:
    """A stretch of the eligible photographs whose whole group is in training."""
    among = eligible & (highest_in_group(splits, groups) == TRAIN)
    shares = stratified_shares(items, groups, among, seed, avoid)
    taken = (stretch[0] <= shares) & (shares < stretch[1])
    return taken if avoid is None else taken & ~avoid


def label_subset(items: Sequence[PreparedPhoto], fraction: float, seed: int) -> list[PreparedPhoto]:
    """A stratified share. With one seed, a smaller share lies within a larger one."""
    shares = stratified_shares(items, np.arange(len(items)), np.ones(len(items), bool), seed)
    return [item for item, share in zip(items, shares, strict=True) if share < fraction]


def deal_folds(statistic: NDArray[np.number], count: int = 5) -> NDArray[np.intp]:
    """A fold for each group. They are dealt out in order of `statistic`, so the folds are alike."""
    return np.argsort(np.argsort(statistic, kind="stable")) % count
