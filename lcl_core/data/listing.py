"""Finds the photographs and other files under a folder."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from lcl_core.data.lookup import is_photo_name
from lcl_core.errors import LclError
from lcl_core.imaging.decode import is_dicom
from lcl_core.support.outputs import MARKER

_SYSTEM_NAMES = {"__macosx", "@eadir", "$recycle.bin", "thumbs.db", "desktop.ini", "dicomdir"}
#: These lie beside photographs in their thousands, and are not opened.
_TEXT_SUFFIXES = {".txt", ".xml", ".json", ".csv"}
_PICTURE_START = re.compile(
    rb"\xff\xd8\xff|\x89PNG|II[*+]\0|MM\0[*+]|GIF8[79]a|RIFF....WEBP|BM....\0{4}|\xff\x4f\xff\x51"
    rb"|P[56]\s(#.*?\n)*\d+\s+\d+\s+(255|65535)\s|\0\0\0\x0c(jP  |JXL )|....ftyp(hei.|mif1|avif)",
    re.DOTALL,
)


def is_stray(name: str) -> bool:
    return name.startswith((".", "~$")) or name.casefold() in _SYSTEM_NAMES


def walk(folder: Path) -> Iterator[Path]:
    """Every file below `folder` in a fixed order, but for stray files and LCL's own folders."""

    def refuse(error: OSError) -> None:
        raise LclError(f"{error.filename}: {error.strerror}.")

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen or any(name.startswith(f"{MARKER}-") for name in names):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not is_stray(name))
        base = Path(parent)
        yield from (base / name for name in sorted(names) if not is_stray(name))


def find_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    return [path for path in walk(folder) if path.suffix.lower() in suffixes]


def find_photos(folder: Path) -> list[Path]:
    return [path for path in walk(folder) if _is_photo(path)]


def _is_photo(path: Path) -> bool:
    """By its name, so that a damaged one is reported, or else by its first bytes."""
    numbered = not path.suffix and any(map(str.isdigit, path.name))
    if numbered or is_photo_name(path.name):
        return path.is_file() or not path.exists()
    if path.suffix.lower() in _TEXT_SUFFIXES or not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        head = file.read(132)
    return is_dicom(head) or bool(_PICTURE_START.match(head))


def children(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if not is_stray(p.name)) if folder.is_dir() else []


def child(folder: Path, *patterns: str) -> Path | None:
    """Goes down one level a pattern: a regular expression for the whole name, in any case."""
    for pattern in patterns:
        found = [p for p in children(folder) if re.fullmatch(pattern, p.name, re.IGNORECASE)]
        if not found:
            return None
        folder = found[0]
    return folder
