"""Which photographs are one picture, and which are one person."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.items import PreparedPhoto
from lcl_core.imaging.fingerprint import matches, pack

#: For each photograph, the index of the first photograph in its group.
Groups = NDArray[np.intp]


def picture_groups(items: Sequence[PreparedPhoto]) -> Groups:
    """Identical and near-identical pictures share a group."""
    groups = same([item.facts.fingerprint for item in items])
    distinct = np.unique(groups)
    for rows, columns in matches(pack([items[i].facts.fingerprint for i in distinct])):
        groups = _joined(groups, distinct[rows], distinct[columns])
    return groups


def person_groups(items: Sequence[PreparedPhoto], pictures: Groups) -> Groups:
    """Joined by a shared picture or a shared patient, through any chain of the two."""
    return sharing_a_key([item.patient_keys for item in items], pictures)


def patient_groups(items: Sequence[PreparedPhoto]) -> Groups:
    """Joined by patients alone."""
    return sharing_a_key([item.patient_keys for item in items])


def sharing_a_key(keys: Sequence[Iterable[Hashable]], groups: Groups | None = None) -> Groups:
    """Joined through any chain of shared keys, and of `groups` if given."""
    first: dict[Hashable, int] = {}
    pairs = [(n, first.setdefault(key, n)) for n, some in enumerate(keys) for key in some]
    left, right = np.array(pairs, np.intp).reshape(-1, 2).T
    return _joined(np.arange(len(keys)) if groups is None else groups, left, right)


def same(keys: Iterable[Hashable | None]) -> Groups:
    """Equal keys share a group. None equals nothing."""
    first: dict[Hashable, int] = {}
    return np.array(
        [place if key is None else first.setdefault(key, place) for place, key in enumerate(keys)],
        np.intp,
    )


def members(groups: Groups) -> list[NDArray[np.intp]]:
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(groups) else []


def _joined(groups: Groups, left: NDArray[np.intp], right: NDArray[np.intp]) -> Groups:
    groups = groups.copy()
    while (apart := groups[left] != groups[right]).any():
        left, right = left[apart], right[apart]
        roots = np.stack([groups[left], groups[right]])
        np.minimum.at(groups, roots.max(axis=0), roots.min(axis=0))
        while (groups != groups[groups]).any():
            groups = groups[groups]
    return groups
