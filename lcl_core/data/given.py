"""The photographs that a user hands to a model: files, folders, arrays or PIL images."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from lcl_core.data import identity
from lcl_core.data.labels import VOCABULARY, Label, to_label
from lcl_core.data.listing import NameIndex, find_photos
from lcl_core.data.records import Photo
from lcl_core.data.scale import load_scale
from lcl_core.data.tables import read_table
from lcl_core.errors import LclError
from lcl_core.files import StrPath
from lcl_core.imaging.picture import PhotoInput


@dataclass(frozen=True)
class NamedPhoto:
    name: str
    source: PhotoInput

    def file_stem(self, number: int) -> str:
        """For files made from this photograph. The number keeps namesakes apart."""
        return f"{number:05}-{Path(self.name).stem[:50]}"


PhotoInputs = StrPath | PhotoInput | Iterable[StrPath | PhotoInput | NamedPhoto]


def name_photographs(given: PhotoInputs) -> list[NamedPhoto]:
    """Files are named from the folder that was given, or in full if two would share a name."""
    single = isinstance(given, str | os.PathLike | Image.Image) or (
        isinstance(given, np.ndarray) and given.ndim < 4
    )
    named = []
    several: Any = [given] if single else given
    for place, each in enumerate(several):
        if isinstance(each, NamedPhoto):
            named.append(each)
        elif isinstance(each, np.ndarray | Image.Image):
            named.append(NamedPhoto(f"#{place}", each))
        elif (path := Path(each)).is_dir():
            if not (paths := find_photos(path)):
                raise LclError(f"{path}: holds no photographs.")
            named += [NamedPhoto(file.relative_to(path).as_posix(), file) for file in paths]
        elif os.path.lexists(path):
            named.append(NamedPhoto(path.name, path))
        else:
            raise LclError(f"{path}: no such file or folder.")
    if len({each.name for each in named}) < len(named):
        return [
            NamedPhoto(n.source.as_posix(), n.source) if isinstance(n.source, Path) else n
            for n in named
        ]
    return named


def folders_among(given: PhotoInputs) -> list[Path]:
    """The folders that were named, which outputs must stay out of."""
    paths = given if isinstance(given, list | tuple) else [given]
    return [Path(p) for p in paths if isinstance(p, str | os.PathLike) and Path(p).is_dir()]


def identify(named: Sequence[NamedPhoto], table: Path | None) -> list[Label]:
    """The patient and eye of each photograph, from `table` or else from its name."""
    labels = _from_names(named)
    if table:
        index = NameIndex((label.image, place) for place, label in enumerate(labels))
        roles, scale = (
            {role: VOCABULARY[role] for role in ("image", "patient", "eye")},
            load_scale(),
        )
        for row in read_table(table, roles, ["image", "patient"]):
            if (place := index.one(row["image"], row.where)) is not None:
                given, own = to_label(row, scale), labels[place]
                # As the user wrote it, so that the output joins with their own records.
                patient = given.patient and row["patient"]
                labels[place] = replace(
                    own, patient=patient or own.patient, eye=given.eye or own.eye
                )
    return labels


def _from_names(named: Sequence[NamedPhoto]) -> list[Label]:
    photos = [Photo(n.source if isinstance(n.source, Path) else Path(n.name)) for n in named]
    return [
        Label(each.name, None, "", None, photo.patient, photo.eye)
        for each, photo in zip(named, identity.identify(photos), strict=True)
    ]
