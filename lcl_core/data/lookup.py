"""Finds the photograph that a table means by a name."""

import copy
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Generic, NamedTuple, Self, TypeVar

from lcl_core.data.names import one_spelling
from lcl_core.errors import LclError, examples
from lcl_core.imaging.decode import SUFFIXES

Value = TypeVar("Value")

EYES = {
    **dict.fromkeys(["left", "l", "os", "le", "lefteye"], "left"),
    **dict.fromkeys(["right", "r", "od", "re", "righteye"], "right"),
}
#: Some of these cannot be decoded here. They are listed so that they are reported, not skipped.
_PHOTO_SUFFIXES = SUFFIXES | {
    *(".j2k", ".j2c", ".jpc", ".jpf", ".jpx", ".jls", ".jxl", ".jxr", ".heic", ".heif", ".avif"),
    *(".cr2", ".cr3", ".nef", ".dng", ".arw", ".orf", ".raf", ".rw2", ".pnm", ".tga", ".psd"),
}
#: What browsers and copying programs add to a file until it is whole.
_UNFINISHED = re.compile(
    r"\.((file)?part|partial|(cr|op)?download|te?mp|incomplete|!ut|!qb)$", re.IGNORECASE
)
_SHORT = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_FEW_NAMESAKES = 4


def photo_stem(file_name: str) -> str:
    """`10_left` of `10_left.jpg` and of `10_left.jpg.part`, but all of `1.2.840` and `eye.a`."""
    stem, suffix = os.path.splitext(_UNFINISHED.sub("", file_name))
    return stem if suffix.lower() in _PHOTO_SUFFIXES else file_name


def is_photo_name(name: str) -> bool:
    return photo_stem(name) != name


def names_only_an_eye(file_name: str) -> bool:
    """`OS.jpg` or `left_2.jpg`: only its folder says whose it is."""
    return re.sub(r"[\W_]+|\d$", "", photo_stem(file_name).casefold()) in EYES


class _Name(NamedTuple):
    #: The innermost first.
    folders: tuple[str, ...]
    #: Of the file's name, from the strictest to the loosest.
    spellings: tuple[str, ...]


def _parse(name: str) -> _Name:
    parts = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    *folders, file = [part.strip() for part in parts if part not in ("", ".", "..")] or [""]
    stem = photo_stem(file)
    loose = one_spelling(stem)
    if (eye := re.fullmatch(r"(.+)[-_ ]([a-z]+)", loose)) and eye[2] in EYES:
        loose = f"{one_spelling(eye[1])}_{EYES[eye[2]]}"
    inward = tuple(_SHORT.get(name, name) for name in map(one_spelling, reversed(folders)))
    return _Name(inward, (file, stem, stem.casefold(), EYES.get(loose, loose)))


class NameIndex(Generic[Value]):
    """Looks things up by an image name, as loosely as stays unambiguous.

    The exact name is tried first; then any extension; then any letter case; then numbers without
    their leading zeros, and any word for the eye. Folders in the name tell namesakes apart.
    """

    def __init__(self, named: Iterable[tuple[str, Value]]) -> None:
        self._by_key: dict[str, list[tuple[_Name, Value]]] = defaultdict(list)
        self._by_folder: dict[tuple[str, ...], dict[str, list[tuple[_Name, Value]]]] = {}
        self._folders: set[str] = set()
        #: How many outer folders of a table's names are stale, and how many inner ones count.
        self._stale = self._meant = 0
        for text, item in named:
            name = _parse(text)
            self._by_key[name.spellings[-1]].append((name, item))
            self._folders.update(name.folders[:1])

    def for_table(self, names: Iterable[str]) -> Self:
        """Decides once whether the folders in a table's names are meant, or are a stale path.

        They are meant as far as any row's agree with its file's, or if only they tell rows apart.
        A row whose folder is not there then finds nothing, and not another person's namesake.
        """
        foldered = [name for name in map(_parse, names) if name.folders]
        agreeing = [(n, len(name.folders) - n) for name in foldered if (n := self._trace(name)[0])]
        index = copy.copy(self)
        index._meant = max((shared for shared, _ in agreeing), default=0)
        index._stale = min((stale for _, stale in agreeing), default=0)
        first: dict[str, tuple[str, ...]] = {}
        for folders, spellings in foldered:
            other = first.setdefault(spellings[-1], folders)
            if other != folders or names_only_an_eye(spellings[0]):
                pairs = enumerate(zip(other, folders, strict=False), start=1)
                apart = next((depth for depth, (a, b) in pairs if a != b), 1)
                if not agreeing or apart <= len(folders) - index._stale:
                    index._meant = max(index._meant, apart)
        return index

    def candidates(self, name: str) -> list[Value]:
        wanted = _parse(name)
        shared, found, without_folder = self._trace(wanted)
        is_known = bool(wanted.folders) and wanted.folders[0] in self._folders
        if shared < max(is_known, min(self._meant, len(wanted.folders) - self._stale)):
            found = without_folder
        if len(found) > 1:
            ranks = [
                [a == b for a, b in zip(wanted.spellings, other.spellings, strict=True)]
                for other, _ in found
            ]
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

    def _trace(
        self, name: _Name
    ) -> tuple[int, list[tuple[_Name, Value]], list[tuple[_Name, Value]]]:
        """The most folders that namesakes share with `name`, those that do, and those whose own
        names end before they could disagree."""
        key = name.spellings[-1]
        found, ended = self._by_key.get(key, []), list[tuple[_Name, Value]]()
        for depth, folder in enumerate(name.folders):
            place = (key, *name.folders[:depth])
            if (groups := self._by_folder.get(place)) is None:
                groups = defaultdict(list)
                for each in found:
                    groups["".join(each[0].folders[depth : depth + 1])].append(each)
                # A folder for each patient makes thousands of namesakes, which are sorted once.
                if len(found) > _FEW_NAMESAKES:
                    self._by_folder[place] = groups
            ended = groups.get("") or ended
            if folder not in groups:
                return depth, found, ended
            found = groups[folder]
        return len(name.folders), found, ended


def index_paths(paths: Sequence[Path]) -> NameIndex[Path]:
    return NameIndex((os.path.abspath(path), path) for path in paths)


def in_patients_folders(rows: Sequence[tuple[str, str | None]], paths: Sequence[Path]) -> list[str]:
    """The names in rows of an image and a patient. Where each patient has a folder, a name that
    does not say whose it is, such as `OS.jpg`, is given the patient's."""
    folders = {one_spelling(folder.name) for folder in {path.parent for path in paths}}
    patients = {one_spelling(patient) for _, patient in rows if patient}
    if 2 * len(folders & patients) <= len(folders):
        return [image for image, _ in rows]
    owners = Counter(image for image, _ in {*rows})
    has_bare_eyes = all(names_only_an_eye(path.name) for path in paths)
    names = []
    for image, patient in rows:
        # A table with only each eye's grade stands for the names `7_left` and `7_right`.
        is_implied = has_bare_eyes and image.endswith(("_left", "_right"))
        name = image.rpartition("_")[2] if is_implied else image
        is_bare = not _parse(image).folders and (owners[image] > 1 or names_only_an_eye(name))
        names.append(f"{patient}/{name}" if patient and is_bare else image)
    return names
