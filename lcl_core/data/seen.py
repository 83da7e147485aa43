"""The record of what trained a model."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.items import PreparedPhoto
from lcl_core.data.site_key import VARIABLE, obtain_site_key, read_site_key, site_key_path
from lcl_core.files import digest
from lcl_core.imaging.fingerprint import Packed, found_in, pack
from lcl_core.support.progress import log


@dataclass(frozen=True)
class Seen:
    """The pictures and patients that trained a model or anything upstream of it."""

    fingerprints: Packed
    #: Plain hashes. Counting reverses them, so only version 1 stored them as they are.
    patients: NDArray[np.uint64] = field(default_factory=lambda: np.zeros(0, np.uint64))
    #: (n, 2): the mark of a site's key, and a plain hash under that key.
    sealed: NDArray[np.uint64] = field(default_factory=lambda: np.zeros((0, 2), np.uint64))

    @classmethod
    def of(cls, items: Sequence[PreparedPhoto] = ()) -> Self:
        patients = sorted({_hashed(key) for item in items for key in item.patient_keys})
        fingerprints = pack(sorted({item.facts.fingerprint for item in items}))
        return cls(fingerprints, np.array(patients, np.uint64))

    def arrays(self) -> dict[str, NDArray[Any]]:
        """What is stored. Without the site's key, it tells nothing about any id."""
        sealed = self.sealed
        if len(self.patients):
            key = obtain_site_key()
            own = [(_mark(key), _seal(key, each)) for each in self.patients.tolist()]
            sealed = np.concatenate([sealed, np.array(own, np.uint64)])
        return {"fingerprints": self.fingerprints, "sealed": np.unique(sealed, axis=0)}

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(
            np.unique(np.concatenate([self.fingerprints, other.fingerprints]), axis=0),
            np.union1d(self.patients, other.patients),
            np.unique(np.concatenate([self.sealed, other.sealed]), axis=0),
        )

    def covers(self, items: Sequence[PreparedPhoto]) -> NDArray[np.bool_]:
        return self.covers_pictures(items) | self.covers_patients(items)

    def covers_pictures(self, items: Sequence[PreparedPhoto]) -> NDArray[np.bool_]:
        if not len(self.fingerprints):
            return np.zeros(len(items), bool)
        return found_in(pack([item.facts.fingerprint for item in items]), self.fingerprints)

    def covers_patients(self, items: Sequence[PreparedPhoto]) -> NDArray[np.bool_]:
        """Those sealed at another site are not recognised."""
        key = read_site_key() if len(self.sealed) else None
        here = self.sealed[:, 0] == _mark(key) if key else np.zeros(len(self.sealed), bool)
        if not here.all() and any(item.patient_keys for item in items):
            _warn_of_another_site(site_key_path())
        plain, sealed = set(self.patients.tolist()), set(self.sealed[here, 1].tolist())
        if not plain and not sealed:
            return np.zeros(len(items), bool)

        def is_known(hashed: int) -> bool:
            return hashed in plain or (key is not None and _seal(key, hashed) in sealed)

        # A version 1 record spelt ids otherwise, and so does the record of a model built on one.
        spellings = (item.patient_keys | item.version_1_patients for item in items)
        return np.array([any(is_known(_hashed(s)) for s in some) for some in spellings], bool)


@lru_cache(maxsize=1)
def _warn_of_another_site(path: Path) -> None:
    log.warning(
        "A reused model's patient ids were sealed with another key than %s. Its pictures, and "
        "patients who have one of them here, stay out of the test; its other patients cannot be "
        "recognised. If it was trained on this site's patients, set %s to the key of that machine.",
        path,
        VARIABLE,
    )


def _hashed(patient: str) -> int:
    return int(digest(patient), 16)


def _seal(key: bytes, hashed: int) -> int:
    return int.from_bytes(hmac.digest(key, hashed.to_bytes(8), "sha256")[:8])


def _mark(key: bytes) -> int:
    return int.from_bytes(hmac.digest(key, b"site", "sha256")[:8])
