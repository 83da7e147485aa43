"""The photographs that a user hands to a model: files, folders, arrays or PIL images."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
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
    named = list_photographs(given)
    return told_apart(named, [None] * len(named))


def list_photographs(given: PhotoInputs, allow_empty: bool = False) -> list[NamedPhoto]:
    """Some may share a name."""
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
            if not (paths := find_photos(path)) and not allow_empty:
                raise LclError(f"{path}: holds no photographs.")
            named += [NamedPhoto(file.relative_to(path).as_posix(), file) for file in paths]
        elif os.path.lexists(path):
            named.append(NamedPhoto(path.name, path))
        else:
            raise LclError(f"{path}: no such file or folder.")
    return named


def told_apart(named: Sequence[NamedPhoto], kept: Sequence[str | None]) -> list[NamedPhoto]:
    """Only namesakes get longer names, and not those that have a name to be `kept`."""
    names = [old or each.name for each, old in zip(named, kept, strict=True)]
    for in_full in (Path.as_posix, real_place):
        uses = Counter(names)
        names = [
            in_full(each.source)
            if uses[name] > 1 and not old and isinstance(each.source, Path)
            else name
            for each, name, old in zip(named, names, kept, strict=True)
        ]
    taken = {*kept}
    for place, name in enumerate(names):
        # Earlier files at this very path may have taken its full names too.
        numbers = count(2)
        while not kept[place] and names[place] in taken:
            names[place] = f"{name} ({next(numbers)})"
    return [NamedPhoto(name, each.source) for each, name in zip(named, names, strict=True)]


def real_place(path: Path) -> str:
    """The same by whichever way its folder is reached. Two links to one file stay two."""
    return os.path.join(os.path.realpath(path.parent), path.name)


def folders_among(given: PhotoInputs) -> list[Path]:
    """The folders that were named, which outputs must stay out of."""
    paths = given if isinstance(given, list | tuple) else [given]
    return [Path(p) for p in paths if isinstance(p, str | os.PathLike) and Path(p).is_dir()]
