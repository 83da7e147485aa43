"""The folder that `lcl prepare` writes, and `--data` accepts."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lcl_core.data.dicom_header import Header, read_header
from lcl_core.data.identity import as_stated, identify
from lcl_core.data.lookup import is_photo_name
from lcl_core.data.names import version_1_patient
from lcl_core.data.records import Dataset, Photo, Problem, counted
from lcl_core.data.store import Store
from lcl_core.errors import LclError
from lcl_core.imaging.picture import Preprocessing
from lcl_core.interfaces.datasets import Source
from lcl_core.sources.recognition import read_dataset, relabel
from lcl_core.support.formats import read_stamped

INDEX = "prepared.json"
_STATED = ("grade", "split", "patient", "eye")


def open_dataset(source: Source, reader: str | None) -> tuple[str, Dataset, Store | None]:
    """A data set in any layout, with its store if `source` is a prepared folder."""
    name, dataset, store = (
        _open_prepared(source, reader)
        if (source.path / INDEX).is_file()
        else (*read_dataset(source, reader), None)
    )
    for photo in dataset.photos:
        if photo.grade is not None and photo.grade not in source.scale.grades:
            raise LclError(f"{photo.path}: its grade, {photo.grade}, is not on the given scale.")
    return name, dataset, store


def stored_photo(photo: Photo) -> dict[str, Any]:
    """The evidence and not the verdict, so that other labels can be put on the folder."""
    stated, header = as_stated(photo), read_header(photo.path)
    return {name: getattr(stated, name) for name in _STATED} | {
        "path": os.path.abspath(photo.path),
        "dicom": header and asdict(header),
    }


def _open_prepared(source: Source, reader: str | None) -> tuple[str, Dataset, Store]:
    index = read_stamped(source.path / INDEX, "prepared")
    if reader not in (None, index["reader"]):
        raise LclError(
            f"{source.path}: was read as {index['reader']} when it was prepared, so the reader "
            f"{reader} has no effect. Leave it out, or prepare the data again."
        )
    entries = [entry if "dicom" in entry else _from_version_1(entry) for entry in index["photos"]]
    dataset = Dataset(
        [Photo(Path(entry["path"]), *(entry[name] for name in _STATED)) for entry in entries],
        [Problem(**problem) for problem in index["problems"]],
    )
    headers = {Path(entry["path"]): Header(**entry["dicom"]) for entry in entries if entry["dicom"]}
    store = Store(source.path, Preprocessing.parse(index["preprocessing"], str(source.path)))
    dataset = relabel(dataset, source)
    problems = dataset.problems + _lost_headers(index["photos"])
    return index["reader"], Dataset(identify(dataset.photos, headers), problems), store


def _lost_headers(entries: list[dict[str, Any]]) -> list[Problem]:
    old = (Path(entry["path"]) for entry in entries if "dicom" not in entry)
    # DICOM files often have no extension, or end in a part of their UID.
    dicom = (p for p in old if p.suffix.lower() in (".dcm", ".dicom") or not is_photo_name(p.name))
    what = (
        "DICOM originals have moved, and this folder of format version 1 holds no headers, so "
        "their patients may be in several splits. Run lcl prepare again"
    )
    return counted("lost_patients", what, [path for path in dicom if not path.is_file()])


def _from_version_1(entry: dict[str, Any]) -> dict[str, Any]:
    """It kept no headers, and did not tell a table's patients from those in names."""
    path = Path(entry["path"])
    header = read_header(path)
    if entry["patient"] == version_1_patient(path.name):
        entry = entry | {"patient": None}
    return entry | {"dicom": header and asdict(header)}
