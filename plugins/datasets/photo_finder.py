"""Finds the photograph of a file of marks that is named after it."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from lcl_core.data.labels import FOLDER_SPLITS, split_of
from lcl_core.data.records import Split
from lcl_core.toolkit.basics import plain
from lcl_core.toolkit.reading import NameIndex, names_only_an_eye

PHOTO_FOLDER = re.compile(
    r"(original|jpeg|raw|fundus|all|train|val|valid|test)?"
    r"(images?|imgs?|photos?|photographs|pictures|fundus|originals?)(tr|ts|dir)?"
)


class PhotoFinder:
    """Folders that both trees have, such as a split's or a patient's, tell namesakes apart."""

    def __init__(self, paths: Sequence[Path], photo_root: Path, root: Path) -> None:
        self._photo_root, self._root = photo_root, root
        names = {path: [*_telling(path, photo_root)] for path in paths}
        self._folders = {folder for folders in names.values() for folder in folders}
        self._index = NameIndex(("/".join([*names[path], path.name]), path) for path in paths)

    def shares(self, folder: str) -> bool:
        return _spelt(folder) in self._folders

    def find(self, file: Path, stem: str) -> Path | None:
        folders = [f for f in _telling(file, self._root) if f in self._folders]
        if self._folders and names_only_an_eye(stem) and {*folders} <= {*FOLDER_SPLITS}:
            return None
        prefer = in_split(split_of(file, self._root), self._photo_root)
        return self._index.one("/".join([*folders, stem]), str(file), prefer)


def in_split(split: Split | None, root: Path) -> Callable[[Path], bool]:
    return lambda path: split_of(path, root) == split


def _telling(path: Path, root: Path) -> Iterator[str]:
    folders = map(_spelt, path.relative_to(root).parts[:-1])
    return (folder for folder in folders if not PHOTO_FOLDER.fullmatch(plain(folder)))


def _spelt(folder: str) -> str:
    return FOLDER_SPLITS.get(plain(folder)) or folder.casefold()
