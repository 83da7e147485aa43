"""Lesion masks in a folder for each class."""

import re
from collections import defaultdict
from pathlib import Path

from lcl_core.data.labels import FOLDER_SPLITS, split_of
from lcl_core.data.listing import find_photos
from lcl_core.data.lookup import index_paths
from lcl_core.data.masks import masked_photo
from lcl_core.data.records import MarkSet, Photo, counted
from lcl_core.data.scale import plain
from lcl_core.errors import LclError
from lcl_core.interfaces.datasets import DatasetReader, Source

from .marks import in_split

_PHOTO_FOLDER = re.compile(r"(original|jpeg)?(images?|imgs?|photos?|photographs)")
_MASK_FOLDER = re.compile(r"(lesion|segmentation)?(masks?|labels?|groundtruths?|gt|annotations?)")


class MaskFolders(DatasetReader):
    """`images/a.jpg` with `masks/<class>/a.png`, or `a_<suffix>.png`. Not black means lesion."""

    general = True

    def read_marks(self, source: Source) -> MarkSet | None:
        return read_mask_folders(source.path, source.images) if source.path.is_dir() else None


def read_mask_folders(root: Path, images: Path | None) -> MarkSet | None:
    pictures = find_photos(root)
    paths = [path for path in pictures if _in_photo_folder(path, root)]
    mask_files = sorted({*pictures} - {*paths})
    photo_root = root
    if images and images != root:
        paths, photo_root = find_photos(images), images
        mask_files = [file for file in mask_files if not file.is_relative_to(images)]
    index = index_paths(paths)
    masks: dict[Path, dict[str, Path]] = defaultdict(dict)
    orphans = []
    for file in mask_files:
        stem, split = file.stem, split_of(file, root)
        while not index.candidates(stem) and (cut := re.match(r"(.+)[-_ .]", stem)):
            stem = cut[1]
        path = index.one(stem, str(file), in_split(split, photo_root))
        if path is None:
            orphans.append(file)
        elif (other := masks[path].setdefault(_lesion(file, stem, root), file)) != file:
            raise LclError(f"{file} and {other} are masks of one lesion in one photograph.")
    if not masks:
        return None
    unmasked = [path for path in paths if path not in masks]
    return MarkSet(
        [
            masked_photo(Photo(path, split=split_of(path, photo_root)), masks[path])
            for path in paths
            if path in masks
        ],
        counted("missing_photograph", "masks have no photograph", orphans)
        + counted("unmarked", "photographs have no mask at all, and are left out", unmasked),
    )


def _in_photo_folder(path: Path, root: Path) -> bool:
    folders = [plain(part) for part in path.relative_to(root).parts[:-1]]
    return not folders or any(_PHOTO_FOLDER.fullmatch(folder) for folder in folders)


def _lesion(file: Path, stem: str, root: Path) -> str:
    """The nearest folder that says something, or else the end of the file's name."""
    for name in [*reversed(file.relative_to(root).parts[:-1]), file.stem[len(stem) + 1 :]]:
        if name and not _MASK_FOLDER.fullmatch(plain(name)) and plain(name) not in FOLDER_SPLITS:
            return name
    return "lesion"
