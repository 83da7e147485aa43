"""A grader's rows for the photographs of a data set, with who they show."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lcl_core.data.given import NamedPhoto
from lcl_core.data.grades import Grade
from lcl_core.data.groups import Groups, person_groups, picture_groups
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import Photo
from lcl_core.data.splits import Mask
from lcl_core.errors import LclError, examples
from lcl_core.imaging.picture import Crop, Facts
from lcl_core.inference.engine import Engine
from lcl_core.inference.grader import Grader
from lcl_core.inference.stored_grader import GraderModel


@dataclass(frozen=True)
class GradedSet:
    rows: list[Grade]
    pictures: Groups
    people: Groups
    #: Whether the picture, or anything of its patient, trained the grader.
    trained: Mask

    def anyone(self, mask: Mask) -> Mask:
        return np.isin(self.people, self.people[mask])


def name_within(path: Path, root: Path) -> str:
    """A prepared folder's photographs lie elsewhere, and keep their whole paths."""
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def grade_set(
    model: GraderModel,
    engine: Engine,
    any_camera: bool,
    photos: Sequence[Photo],
    root: Path,
    cohort: str,
) -> GradedSet:
    if gone := [photo.path for photo in photos if not os.path.lexists(photo.path)]:
        raise LclError(f"{root}: its originals are needed, and have moved: {examples(gone)}.")
    named = [NamedPhoto(name_within(photo.path, root), photo.path) for photo in photos]
    rows = [Grade(n.name, patient=p.patient, eye=p.eye) for n, p in zip(named, photos, strict=True)]
    rows = Grader(model, engine, any_camera).fill_in(rows, named)
    items = [PreparedPhoto(p, _facts(row), cohort) for p, row in zip(photos, rows, strict=True)]
    usable, pictures = np.flatnonzero([bool(row.fingerprint) for row in rows]), np.arange(len(rows))
    if len(usable):
        pictures[usable] = usable[picture_groups([items[i] for i in usable])]
    people = person_groups(items, pictures)
    trained = model.seen.covers_patients(items) | np.array([bool(r.seen_in_training) for r in rows])
    return GradedSet(rows, pictures, people, np.isin(people, people[trained]))


def _facts(row: Grade) -> Facts:
    """Telling pictures and people apart takes no sizes."""
    nowhere = Crop((0, 0, 0, 0), (0, 0, 0, 0))
    return Facts(row.digest or "", row.fingerprint or "", 0, 0, nowhere, None)
