"""The record of what trained a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.items import PreparedPhoto
from lcl_core.files import digest
from lcl_core.imaging.fingerprint import Packed, found_in, pack


@dataclass(frozen=True)
class Seen:
    """The pictures and patients that trained a model or anything upstream of it."""

    fingerprints: Packed
    #: Hashes, so that a shared model does not spell out patient ids.
    patients: NDArray[np.uint64]

    @classmethod
    def of(cls, items: Sequence[PreparedPhoto] = ()) -> Self:
        patients = [_hashed(item.patient) for item in items if item.patient]
        fingerprints = pack(sorted({item.facts.fingerprint for item in items}))
        return cls(fingerprints, np.unique(np.array(patients, np.uint64)))

    def __or__(self, other: "Seen") -> "Seen":
        fingerprints = np.unique(np.concatenate([self.fingerprints, other.fingerprints]), axis=0)
        return Seen(fingerprints, np.union1d(self.patients, other.patients))

    def covers(self, items: Sequence[PreparedPhoto]) -> NDArray[np.bool_]:
        patients = set(self.patients.tolist())
        by_patient = [bool(i.patient and _hashed(i.patient) in patients) for i in items]
        return self.covers_pictures(items) | np.array(by_patient, bool)

    def covers_pictures(self, items: Sequence[PreparedPhoto]) -> NDArray[np.bool_]:
        return found_in(pack([item.facts.fingerprint for item in items]), self.fingerprints)


def _hashed(patient: str) -> int:
    return int(digest(patient), 16)
