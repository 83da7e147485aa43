"""Which photographs are one picture, and which are one person."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.store import Item
from lcl_core.files import digest
from lcl_core.imaging.fingerprint import Packed, found_in, matches, pack

#: For each photograph, the index of the first photograph in its group.
Groups = NDArray[np.intp]


def picture_groups(items: Sequence[Item]) -> Groups:
    """Identical and near-identical pictures share a group."""
    groups = same([item.facts.fingerprint for item in items])
    distinct = np.unique(groups)
    for rows, columns in matches(pack([items[i].facts.fingerprint for i in distinct])):
        groups = _joined(groups, distinct[rows], distinct[columns])
    return groups


def person_groups(items: Sequence[Item], pictures: Groups) -> Groups:
    """Joined by a shared picture or a shared patient, through any chain of the two."""
    return _joined(pictures, np.arange(len(items)), same([item.patient for item in items]))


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


@dataclass(frozen=True)
class Seen:
    """The pictures and patients that trained a model or anything upstream of it."""

    fingerprints: Packed
    #: Hashes, so that a shared model does not spell out patient ids.
    patients: NDArray[np.uint64]

    @classmethod
    def of(cls, items: Sequence[Item] = ()) -> Self:
        patients = [_hashed(item.patient) for item in items if item.patient]
        fingerprints = pack(sorted({item.facts.fingerprint for item in items}))
        return cls(fingerprints, np.unique(np.array(patients, np.uint64)))

    def __or__(self, other: "Seen") -> "Seen":
        fingerprints = np.unique(np.concatenate([self.fingerprints, other.fingerprints]), axis=0)
        return Seen(fingerprints, np.union1d(self.patients, other.patients))

    def covers(self, items: Sequence[Item]) -> NDArray[np.bool_]:
        patients = set(self.patients.tolist())
        by_patient = [bool(i.patient and _hashed(i.patient) in patients) for i in items]
        return self.covers_pictures(items) | np.array(by_patient, bool)

    def covers_pictures(self, items: Sequence[Item]) -> NDArray[np.bool_]:
        return found_in(pack([item.facts.fingerprint for item in items]), self.fingerprints)


def _hashed(patient: str) -> int:
    return int(digest(patient), 16)


def deal_folds(statistic: NDArray[np.number], count: int = 5) -> NDArray[np.intp]:
    """A fold for each group. They are dealt out in order of `statistic`, so the folds are alike."""
    return np.argsort(np.argsort(statistic, kind="stable")) % count
