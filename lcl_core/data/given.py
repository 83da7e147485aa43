"""The photographs that a user hands to a model: files, folders, arrays or PIL images."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from lcl_core.data.listing import find_photos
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
