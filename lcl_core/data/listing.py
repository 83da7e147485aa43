"""Finds the photographs under a folder, and the one that a label file means."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from lcl_core.errors import LclError, examples
from lcl_core.imaging.decode import SUFFIXES, is_dicom
from lcl_core.support.outputs import MARKER

Value = TypeVar("Value")

_SYSTEM_NAMES = {"__macosx", "@eadir", "$recycle.bin", "thumbs.db", "desktop.ini", "dicomdir"}
#: Some of these cannot be decoded here. They are listed so that they are reported, not skipped.
_PHOTO_SUFFIXES = SUFFIXES | {
    *(".j2k", ".j2c", ".jpc", ".jpf", ".jpx", ".jls", ".jxl", ".jxr", ".heic", ".heif", ".avif"),
    *(".cr2", ".cr3", ".nef", ".dng", ".arw", ".orf", ".raf", ".rw2", ".pnm", ".tga", ".psd"),
}
#: What browsers and copying programs add to a file until it is whole.
_UNFINISHED = re.compile(
    r"\.((file)?part|partial|(cr|op)?download|te?mp|incomplete|!ut|!qb)$", re.IGNORECASE
)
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


def photo_stem(file_name: str) -> str:
    """`10_left` of `10_left.jpg` and of `10_left.jpg.part`, but all of `1.2.840` and `eye.a`."""
    stem, suffix = os.path.splitext(_UNFINISHED.sub("", file_name))
    return stem if suffix.lower() in _PHOTO_SUFFIXES else file_name


def _is_photo(path: Path) -> bool:
    """By its name, so that a damaged one is reported, or else by its first bytes."""
    numbered = not path.suffix and any(map(str.isdigit, path.name))
    if numbered or photo_stem(path.name) != path.name:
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


class NameIndex(Generic[Value]):
    """Looks things up by an image name, as loosely as stays unambiguous.

    The exact name is tried first; then any extension; then any letter case; then numbers without
    their leading zeros. Folders in the name tell namesakes apart.
    """

    def __init__(self, named: Iterable[tuple[str, Value]]) -> None:
        self._by_key: dict[str, list[tuple[list[str], Value]]] = defaultdict(list)
        self._folders: set[str] = set()
        for name, item in named:
            parts = _parts(name)
            self._by_key[_spellings(parts[-1])[-1]].append((parts, item))
            self._folders.add(_folder(parts))

    def candidates(self, name: str) -> list[Value]:
        parts = _parts(name)
        found = self._by_key.get(_spellings(parts[-1])[-1], [])
        # An unknown folder is a stale path and is ignored. A known one is meant.
        if (folder := _folder(parts)) and folder in self._folders:
            found = [each for each in found if _folder(each[0]) in (folder, "")]
        if len(found) > 1:
            ranks = [_closeness(parts, other) for other, _ in found]
            best = max(ranks)
            found = [each for each, rank in zip(found, ranks, strict=True) if rank == best]
        return [item for _, item in found]

    def one(
        self, name: str, where: str, prefer: Callable[[Value], bool] = lambda _: False
    ) -> Value | None:
        """`prefer` decides between namesakes."""
        found = self.candidates(name)
        if len(found) > 1 and len(found := list(filter(prefer, found)) or found) > 1:
            raise LclError(
                f"{where}: '{name}' could be any of {examples(found)}. "
                "Put the folder or the extension into the name."
            )
        return found[0] if found else None


def shared_folders(name: str, path: Path) -> int:
    return _closeness(_parts(name), _parts(path.as_posix()))[0]


def index_paths(paths: Sequence[Path]) -> NameIndex[Path]:
    return NameIndex((path.as_posix(), path) for path in paths)


def _parts(name: str) -> list[str]:
    parts = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    return [part.strip() for part in parts if part not in ("", ".")] or [""]


def _spellings(file_name: str) -> tuple[str, str, str, str]:
    """From the strictest to the loosest."""
    stem = photo_stem(file_name)
    number = re.fullmatch(r"0*(\d+?)(?:\.0)?", stem)
    return file_name, stem, stem.casefold(), number[1] if number else stem.casefold()


def _folder(parts: list[str]) -> str:
    return parts[-2].casefold() if len(parts) > 1 else ""


def _closeness(parts: list[str], other: list[str]) -> tuple[int, list[bool]]:
    folders = 0
    for mine, theirs in zip(reversed(parts[:-1]), reversed(other[:-1]), strict=False):
        if mine.casefold() != theirs.casefold():
            break
        folders += 1
    spellings = zip(_spellings(parts[-1]), _spellings(other[-1]), strict=True)
    return folders, [mine == theirs for mine, theirs in spellings]
