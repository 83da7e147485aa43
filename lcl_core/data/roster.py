"""Whose photographs a grader was handed, and whose are listed but absent."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lcl_core.data.dicom_header import read_patient_id
from lcl_core.data.given import NamedPhoto
from lcl_core.data.grades import MISSING, Grade
from lcl_core.data.identity import TABLE, identify
from lcl_core.data.labels import Label, read_patients
from lcl_core.data.lookup import NameIndex
from lcl_core.data.name_ids import collect
from lcl_core.data.names import one_spelling
from lcl_core.data.records import Photo
from lcl_core.errors import LclError
from lcl_core.files import StrPath


def roster(
    named: Sequence[NamedPhoto], table: StrPath | None = None, dicom_ids: bool = False
) -> list[Grade]:
    """A row with no grade yet for each photograph, and then for each listed one that is absent."""
    photos = [Photo(n.source if isinstance(n.source, Path) else Path("/", n.name)) for n in named]
    absent = _apply(read_patients(Path(table)), photos) if table else []
    photos = identify(photos)
    patients = _with_dicom_ids(photos) if dicom_ids else [photo.patient for photo in photos]
    rows = [
        Grade(each.name, patient=patient, eye=photo.eye, note=_doubt(photo))
        for each, photo, patient in zip(named, photos, patients, strict=True)
    ]
    return rows + _missing(absent, rows)


def _apply(labels: Sequence[Label], photos: list[Photo]) -> list[Label]:
    """Puts the table's patients and eyes on `photos`. Returns the rows that name none of them."""
    index = NameIndex((photo.path.as_posix(), photo.path) for photo in dict.fromkeys(photos))
    index = index.for_table([label.image for label in labels if label.image])
    found: dict[Path, Label] = {}
    absent = []
    for label in labels:
        path = index.one(label.image, label.where) if label.image else None
        if path is None:
            absent.append(label)
            continue
        first = found.setdefault(path, label)
        for role in ("patient", "eye"):
            one, other = getattr(first, role), getattr(label, role)
            if one and other and one_spelling(one) != one_spelling(other):
                raise LclError(
                    f"{label.where}: {label.image} is listed under the {role} {other}, and under "
                    f"{one} in {first.where}. Correct one of the rows."
                )
        found[path] = replace(
            first, patient=first.patient or label.patient, eye=first.eye or label.eye
        )
    for place, photo in enumerate(photos):
        if row := found.get(photo.path):
            photos[place] = replace(photo, patient=row.patient, eye=row.eye)
    return absent


def _missing(absent: Sequence[Label], present: Sequence[Grade]) -> list[Grade]:
    """A row that names no file adds nothing if its patient and eye have a photograph."""
    have = {(one_spelling(row.patient or ""), eye) for row in present for eye in (row.eye, None)}
    listed = identify([Photo(Path("/", x.image), patient=x.patient, eye=x.eye) for x in absent], {})
    rows = [
        Grade(label.image, status=MISSING, patient=photo.patient, eye=photo.eye)
        for label, photo in zip(absent, listed, strict=True)
        if label.image or (photo.patient and (one_spelling(photo.patient), photo.eye) not in have)
    ]
    return [row.noting("listed, but no such file was given") for row in dict.fromkeys(rows)]


def _doubt(photo: Photo) -> str | None:
    disagree = photo.identity and photo.identity.eyes_disagree
    return "its name, table or DICOM header disagree about the eye" if disagree else None


def _with_dicom_ids(photos: Sequence[Photo]) -> list[str | None]:
    """The same people under their DICOM ids. Those who share an id stay apart."""
    ids = collect(
        (photo.patient, read_patient_id(photo.path) or None)
        for photo in photos
        if photo.identity and photo.identity.source != TABLE
    )
    shown = {p.patient: min(ids[p.patient], default=p.patient) for p in photos if p.patient}
    sharing = collect((one_spelling(new), old) for old, new in shown.items())
    names: dict[str | None, str] = {
        old: new if len(sharing[one_spelling(new)]) == 1 or new == old else f"{new} ({old})"
        for old, new in shown.items()
    }
    return [names.get(photo.patient) for photo in photos]
