"""A photograph that has been looked at and found usable."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.dicom_header import hashed
from lcl_core.data.identity import TABLE, as_stated
from lcl_core.data.names import one_spelling, version_1_patient
from lcl_core.data.records import Photo, Problem, counted
from lcl_core.data.store import Store
from lcl_core.errors import LclError
from lcl_core.files import digest
from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.picture import Facts, Picture, Preprocessing, try_picture

_LONGEST_ID = 13


@dataclass(frozen=True, slots=True)
class PreparedPhoto:
    """A usable photograph."""

    photo: Photo
    facts: Facts
    #: Patient ids mean the same person only within one cohort.
    cohort: str
    store: Store | None = None
    row: int = 0

    @property
    def patient(self) -> str | None:
        """Strict: two photographs with the same one show one person. For eyes, not splits."""
        return self.photo.patient and f"{self.cohort}/{one_spelling(self.photo.patient)}"

    @property
    def patient_keys(self) -> frozenset[str]:
        """Every id that this photograph's patient may have. For splits, any shared one joins."""
        photo = self.photo
        stated = [hashed(photo.patient)] if photo.patient else []
        keys = photo.identity.keys if photo.identity else stated
        return frozenset(f"{self.cohort}/{key}" for key in keys)

    @property
    def patient_source(self) -> str | None:
        photo = self.photo
        return photo.identity.source if photo.identity else photo.patient and TABLE

    @property
    def version_1_patients(self) -> frozenset[str]:
        """The spellings of this patient that a model of format version 1 may have recorded."""
        photo = self.photo
        ids = {version_1_patient(photo.path.name), photo.patient, as_stated(photo).patient}
        spelt = {one_spelling(each.rpartition("/")[2]) for each in ids if each}
        padded = {each.zfill(n) for each in spelt if each.isdigit() for n in range(_LONGEST_ID)}
        return frozenset(f"{self.cohort}/{each}" for each in ids | spelt | padded if each)

    @property
    def eye(self) -> str | None:
        return self.photo.eye

    def changed(self, **about_photo: Any) -> "PreparedPhoto":
        return replace(self, photo=replace(self.photo, **about_photo))

    def pixels(self, top: int = 0, bottom: int | None = None) -> NDArray[np.uint8]:
        assert self.store is not None
        return self.store.read(self.row, top, bottom)

    def picture(self, preprocessing: Preprocessing) -> Picture:
        """From the store if it has this size, and otherwise from the original."""
        if self.store is not None and self.store.preprocessing == preprocessing:
            return Picture(self.pixels(), self.facts)
        picture = try_picture(self.photo.path, preprocessing)
        if isinstance(picture, BadPhoto):
            raise LclError(f"{self.photo.path}: is needed at another size, but: {picture}.")
        if picture.facts.digest != self.facts.digest:
            raise LclError(f"{self.photo.path}: has changed since it was prepared.")
        return picture


def grades_of(items: Sequence[PreparedPhoto]) -> NDArray[np.int_]:
    return np.array([item.photo.grade for item in items], np.int_)


def contents(items: Sequence[PreparedPhoto]) -> str:
    """Stands for these photographs in a stage's key, wherever they are and however named."""
    return digest([item.facts.digest for item in items])


def usable(
    photos: Sequence[Photo], outcomes: Sequence[Facts | BadPhoto], cohort: str, store: Store | None
) -> tuple[list[PreparedPhoto], list[Problem]]:
    """The photographs that can be used, and a problem for each of the others."""
    items, problems = [], []
    for row, (photo, outcome) in enumerate(zip(photos, outcomes, strict=True)):
        if isinstance(outcome, Facts):
            items.append(PreparedPhoto(photo, outcome, cohort, store, row))
        else:
            message = f"Left out as {outcome.status.replace('_', ' ')} ({outcome})"
            problems.append(Problem(outcome.status, message, [str(photo.path)]))
    doubtful = [item.photo.path for item in items if item.facts.doubt]
    return items, problems + counted("doubtful_crop", "crops may miss part of the retina", doubtful)
