"""What the readers of lesion marks share."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from lcl_core.data.labels import split_of
from lcl_core.data.listing import find_files, find_photos
from lcl_core.data.records import Mark, MarkedPhoto, MarkSet, Photo, Split, counted
from lcl_core.errors import LclError
from lcl_core.files import require_file
from lcl_core.imaging.picture import Facts
from lcl_core.interfaces.datasets import Source
from lcl_core.toolkit.reading import index_paths

from .photo_finder import PhotoFinder, in_split


@dataclass(frozen=True)
class Annotation:
    """What one file says about one photograph."""

    image: str
    file: Path
    read: Callable[[Facts], Sequence[Mark]]
    split: Split | None = None
    #: Another file that the marks depend on, such as a list of classes.
    also: Path | None = None


def mark_files(source: Source, *suffixes: str) -> tuple[list[Path], Path]:
    """The files that may hold marks, and the folder that the user pointed at."""
    if source.path.is_dir():
        return find_files(source.path, suffixes), source.path
    return [source.path] * (source.path.suffix.lower() in suffixes), source.path.parent


def join(annotations: Iterable[Annotation], images: Path) -> MarkSet:
    """For files that each name many photographs."""
    paths, annotations = find_photos(images), list(annotations)
    index, names = index_paths(paths), defaultdict(list)
    for each in annotations:
        names[each.file].append(each.image)
    indices = {file: index.for_table(own) for file, own in names.items()}
    found = (
        (each, indices[each.file].one(each.image, str(each.file), in_split(each.split, images)))
        for each in annotations
    )
    return _collected(found, paths, images)


def join_by_file_name(annotations: Iterable[Annotation], root: Path, images: Path) -> MarkSet:
    """For files below `root` that are each named after one photograph."""
    paths = find_photos(images)
    finder = PhotoFinder(paths, images, root)
    found = (
        (replace(each, split=split_of(each.file, root)), finder.find(each.file, each.image))
        for each in annotations
    )
    return _collected(found, paths, images)


def _collected(
    found: Iterable[tuple[Annotation, Path | None]], paths: Sequence[Path], images: Path
) -> MarkSet:
    """Photographs that no annotation names are left out: nobody said that they are clean."""
    marked: dict[Path, MarkedPhoto] = {}
    missing = []
    for each, path in found:
        if path is None:
            missing.append(each.image)
        elif path in marked:
            raise LclError(f"{path}: is marked in both {marked[path].files[0]} and {each.file}.")
        else:
            photo = Photo(path, split=each.split or split_of(path, images))
            marked[path] = MarkedPhoto(photo, [each.file, *filter(None, [each.also])], each.read)
    unmarked = [path for path in paths if path not in marked]
    return MarkSet(
        list(marked.values()),
        counted("missing_photograph", "marked photographs are missing", missing)
        + counted("unmarked", "photographs are not in the marks, and are left out", unmarked),
    )


def in_pixels(
    marks: Sequence[Mark], stated: tuple[float, float] | None, where: object
) -> Callable[[Facts], Sequence[Mark]]:
    """Marks drawn on a picture of the `stated` size, which may be a resized copy."""

    def read(facts: Facts) -> Sequence[Mark]:
        if not stated or not all(stated):
            return marks
        scale = (facts.width / stated[0], facts.height / stated[1])
        if abs(scale[0] / scale[1] - 1) > 0.02:
            raise LclError(
                f"{where}: was drawn on {stated[0]:g}x{stated[1]:g} pixels, and the upright "
                f"photograph is {facts.width}x{facts.height}."
            )
        return [replace(m, box=[v * scale[i % 2] for i, v in enumerate(m.box)]) for m in marks]

    return read


def numbers(values: Iterable[object], count: int, where: object) -> list[float]:
    try:
        given = list(values)
        parsed = [float(str(value).replace(",", ".")) for value in given]
    except (ValueError, TypeError) as error:
        raise LclError(f"{where}: expected {count} numbers ({error}).") from error
    if len(parsed) != count or not all(map(math.isfinite, parsed)):
        raise LclError(f"{where}: expected {count} numbers, not {given!r:.80}.")
    for value in given:
        if re.fullmatch(r"[1-9]\d?,\d{3}", str(value)):
            raise LclError(f"{where}: is the comma in '{value}' decimal? Write a point, or none.")
    return parsed


def read_xml(path: Path) -> Element:
    require_file(path, megabytes=100)
    try:
        root: Element = ElementTree.fromstring(path.read_bytes())
    except (ParseError, DefusedXmlException) as error:
        raise LclError(f"{path}: not valid XML ({error}).") from error
    return root
