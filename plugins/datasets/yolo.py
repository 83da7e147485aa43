"""Lesion boxes and polygons in YOLO text files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from lcl_core.data.labels import FOLDER_SPLITS
from lcl_core.data.listing import children, find_photos
from lcl_core.data.records import Mark, MarkSet
from lcl_core.errors import LclError
from lcl_core.files import read_text
from lcl_core.imaging.picture import Facts
from lcl_core.interfaces.datasets import DatasetReader, Source
from lcl_core.toolkit.basics import plain, read_yaml

from .marks import Annotation, join_by_file_name, mark_files, numbers
from .shapes import bounds, filled

_MARK_LINE = re.compile(r"\s*\d+(\.0+)?([ \t]+[-+.,\deE]+){4,}\s*$", re.MULTILINE)
_SETTINGS = re.compile(r"data(set)?\.ya?ml", re.IGNORECASE)
_NAME_LIST = re.compile(r"_?classes\.txt|.*\.names|_darknet\.labels", re.IGNORECASE)


@dataclass(frozen=True)
class _Names:
    by_number: dict[int, str]
    file: Path


class Yolo(DatasetReader):
    """YOLO text: a class, then a box or a polygon, as fractions. An empty file is a clean eye."""

    general = True

    def read_marks(self, source: Source) -> MarkSet | None:
        files, root = mark_files(source, ".txt")
        images = source.images or root
        stems = {path.stem.casefold() for path in find_photos(images)} if files else set()
        texts = {file: read_text(file, megabytes=100) for file in files}
        marked = {file for file, text in texts.items() if _MARK_LINE.match(text)}
        if not marked:
            return None
        names_in, annotations = cache(_class_names), []
        for file, text in texts.items():
            if file in marked or file.stem.casefold() in stems:
                names = next(filter(None, map(names_in, _folders_for_names(file, root))), None)
                read = partial(_marks, list(_lines(file, text, names)))
                also = names.file if names else None
                annotations.append(Annotation(file.stem, file, read, also=also))
        return join_by_file_name(annotations, root, images)


def _folders_for_names(file: Path, root: Path) -> Iterator[Path]:
    """The nearest first, and past the root where that is a part of the export: `train/labels`."""
    root = root.absolute()
    for folder in file.absolute().parents:
        yield folder
        is_part = plain(folder.name) in {*FOLDER_SPLITS, "labels"}
        if root.is_relative_to(folder) and not is_part:
            yield folder / "labels"
            return


def _class_names(folder: Path) -> _Names | None:
    files = children(folder)
    settings = [file for file in files if file.suffix.lower() in (".yaml", ".yml")]
    for file in sorted(settings, key=lambda each: not _SETTINGS.fullmatch(each.name)):
        content = read_yaml(file)
        names = content.get("names") if isinstance(content, dict) else None
        if isinstance(names, list | dict):
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            return _Names({int(n): str(name) for n, name in pairs if str(n).isdigit()}, file)
        if _SETTINGS.fullmatch(file.name):
            raise LclError(f"{file}: has no list of names.")
    for file in files:
        if _NAME_LIST.fullmatch(file.name):
            lines = read_text(file, megabytes=1).splitlines()
            return _Names(dict(enumerate(line.strip() for line in lines if line.strip())), file)
    return None


def _lines(file: Path, text: str, names: _Names | None) -> Iterator[tuple[str, list[float]]]:
    for number, line in enumerate(text.splitlines(), start=1):
        if cells := line.split():
            where = f"{file}, line {number}"
            if len(cells) < 5 or len(cells) % 2 == 0:
                raise LclError(
                    f"{where}: expected a class and then a box (4 numbers) or a polygon (3 or more "
                    f"pairs), not {len(cells)} numbers. A detector's scores are not marks."
                )
            label, *values = numbers(cells, len(cells), where)
            if max(values) > 1.01:
                raise LclError(f"{where}: YOLO coordinates are fractions from 0 to 1.")
            if label % 1 or (names and int(label) not in names.by_number):
                raise LclError(f"{where}: class {label:g} is not in the list of names.")
            yield names.by_number[int(label)] if names else f"class_{label:g}", values


def _marks(lines: list[tuple[str, list[float]]], facts: Facts) -> list[Mark]:
    marks = []
    for lesion, values in lines:
        pixels = [v * (facts.width, facts.height)[i % 2] for i, v in enumerate(values)]
        if len(pixels) == 4:
            x, y, width, height = pixels
            marks.append(
                Mark(lesion, [x - width / 2, y - height / 2, x + width / 2, y + height / 2])
            )
        else:
            box = bounds([pixels])
            marks.append(Mark(lesion, box, filled([pixels], box)))
    return marks
