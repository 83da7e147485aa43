"""Lesion masks: a file for each class, or one file with a number or a colour for each."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lcl_core.data.labels import split_of
from lcl_core.data.listing import children, find_photos
from lcl_core.data.masks import MaskFile, is_vessel, layered_photo, one_lesion
from lcl_core.data.records import MarkedPhoto, MarkSet, Photo, counted
from lcl_core.errors import LclError
from lcl_core.interfaces.datasets import DatasetReader, Source
from lcl_core.toolkit.basics import plain
from lcl_core.toolkit.reading import LABEL_MAP_NAME, MappedMasks, UnmappedMasks, read_label_map

from . import mask_names
from .photo_finder import PHOTO_FOLDER, PhotoFinder


class MaskFolders(DatasetReader):
    """Masks named after their photographs, with the class in a folder, a name or the pixels."""

    general = True

    def read_marks(self, source: Source) -> MarkSet | None:
        return read_mask_folders(source.path, source.images) if source.path.is_dir() else None


@dataclass(frozen=True)
class _Mask:
    file: Path
    #: The class that the names of its file and folders give.
    lesion: str | None


def read_mask_folders(root: Path, images: Path | None) -> MarkSet | None:
    pictures = find_photos(root)
    previews = {path for path in pictures if mask_names.is_preview(path, root)}
    pictures = [path for path in pictures if path not in previews]
    photo_root = images or root
    if photo_root == root:
        paths = mask_names.photos_among(pictures, root)
    else:
        # The folder of photographs may hold that of the masks, or lie in it.
        paths = [p for p in find_photos(photo_root) if not p.is_relative_to(root)]
        inner = [p for p in pictures if p.is_relative_to(photo_root)]
        paths += inner if photo_root.is_relative_to(root) else _in_photo_folders(inner, root)
    own = {*paths, *_in_photo_folders(pictures, root)}
    finder = PhotoFinder(paths, photo_root, root)
    # In a folder for each photograph, the photograph may be called just `image.jpg`.
    beside = {p.parent: p for p in paths if PHOTO_FOLDER.fullmatch(plain(p.stem))}
    masks: dict[Path, list[_Mask]] = defaultdict(list)
    orphans = []
    for file in (path for path in pictures if path not in own):
        for name, others in mask_names.photo_names(file, root):
            folder = next((f for f in file.parents[:2] if f.name == name and f in beside), None)
            if path := beside[folder] if folder else finder.find(file, name):
                masks[path].append(_Mask(file, mask_names.class_name(others, finder)))
                break
        else:
            orphans.append(file)
    if not masks:
        return None
    masks = {path: _without_repeats(masks[path], root) for path in paths if path in masks}
    reader = _Classes([mask for each in masks.values() for mask in each], root)
    unmasked = [path for path in paths if path not in masks]
    return MarkSet(
        [reader.marked(Photo(p, split=split_of(p, photo_root)), each) for p, each in masks.items()],
        counted("missing_photograph", "masks have no photograph", orphans)
        + counted("unmarked", "photographs have no mask at all, and are left out", unmasked)
        + counted("not_masks", "previews are not read as masks", sorted(previews)),
    )


def _in_photo_folders(pictures: Sequence[Path], root: Path) -> list[Path]:
    return [path for path in pictures if path.parent != root and mask_names.is_photo(path, root)]


def _without_repeats(masks: list[_Mask], root: Path) -> list[_Mask]:
    """A mask of instances repeats the mask of classes."""
    of_classes = [m for m in masks if not mask_names.is_of_instances(str(m.file.relative_to(root)))]
    masks = of_classes or [_Mask(mask.file, mask.lesion or "lesion") for mask in masks]
    first: dict[str | None, Path] = {}
    for mask in masks:
        other = first.setdefault(mask.lesion, mask.file)
        if other != mask.file and (
            other.parent != mask.file.parent or other.stem == mask.file.stem
        ):
            raise LclError(f"{mask.file} and {other} are masks of one lesion in one photograph.")
    return masks


class _Classes:
    """Decides for the whole set whether a mask's class is in its name or in its pixels."""

    def __init__(self, masks: Sequence[_Mask], root: Path) -> None:
        self._root, self._map_in = root, cache(_label_map)
        names = {mask.lesion for mask in masks if not is_vessel(mask.lesion or "")}
        # One name for all the masks, which is no lesion's, may be just their folder's.
        sole = next(iter(names)) if len(names) == 1 else None
        is_class = sole is None or sole == "lesion" or mask_names.is_lesion(sole)
        self._open = {None} if is_class else {sole}
        files = [mask.file for mask in masks if mask.lesion in self._open]
        self._unmapped = UnmappedMasks(files, sole or "lesion")

    def marked(self, photo: Photo, masks: Sequence[_Mask]) -> MarkedPhoto:
        files: list[MaskFile] = []
        vessels, maps = None, []
        for mask in masks:
            if mask.lesion and is_vessel(mask.lesion):
                vessels = mask.file
            elif mask.lesion and mask.lesion not in self._open:
                files.append(one_lesion(mask.file, mask.lesion))
            elif not (mapped := self._nearest_map(mask.file)):
                files.append((mask.file, self._unmapped.layers))
            else:
                maps.append(mapped.file)
                if mask.lesion and plain(mask.lesion) in {plain(c.name) for c in mapped.classes}:
                    files.append(one_lesion(mask.file, mask.lesion))
                else:
                    files.append((mask.file, mapped.layers))
        return layered_photo(photo, files, vessels, maps)

    def _nearest_map(self, file: Path) -> MappedMasks | None:
        """Up to the folder above the root, which the user may have pointed into."""
        depth = len(file.relative_to(self._root).parts) + mask_names.says_only_mask(self._root.name)
        return next(filter(None, map(self._map_in, file.absolute().parents[:depth])), None)


def _label_map(folder: Path) -> MappedMasks | None:
    """One that gives colours says more than a list of names."""
    files = [f for f in children(folder) if re.fullmatch(LABEL_MAP_NAME, f.name, re.IGNORECASE)]
    maps = [MappedMasks(classes, file) for file in files if (classes := read_label_map(file))]
    return max(maps, key=lambda each: any(c.colour for c in each.classes), default=None)
