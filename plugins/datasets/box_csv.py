"""Lesion boxes in a table, one a row."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from lcl_core.data.labels import read_split, split_of
from lcl_core.data.records import Mark, MarkSet, Split
from lcl_core.errors import LclError
from lcl_core.interfaces.datasets import DatasetReader, Source
from lcl_core.toolkit.reading import TABLE_SUFFIXES, VOCABULARY, Row, TableFile, match, read_table

from .marks import Annotation, in_pixels, join, mark_files, numbers

_COLUMNS = {
    "image": VOCABULARY["image"],
    "lesion": [["lesion", "lesion_type", "class_name"], ["class", "label", "category", "type"]],
    "left": [["x_min", "x1", "left"], ["x"]],
    "top": [["y_min", "y1", "top"], ["y"]],
    "right": [["x_max", "x2", "right"]],
    "bottom": [["y_max", "y2", "bottom"]],
    "width": [["w", "box_width"], ["width"]],
    "height": [["h", "box_height"], ["height"]],
    "split": VOCABULARY["split"],
}
_EDGES = ("left", "top", "right", "bottom", "width", "height")
_REQUIRED = ("image", "left", "top")


class BoxCsv(DatasetReader):
    """A table of boxes in pixels. A row with only an image marks a clean photograph."""

    general = True

    def read_marks(self, source: Source) -> MarkSet | None:
        files, root = mark_files(source, *TABLE_SUFFIXES)
        annotations: list[Annotation] = []
        for file in files:
            if holds_boxes(table := TableFile(file)) or file == source.path:
                annotations += _annotations(read_table(table, _COLUMNS, _REQUIRED), file, root)
        return join(annotations, source.images or root) if annotations else None


def holds_boxes(table: TableFile) -> bool:
    def is_header(cells: list[str]) -> bool:
        roles = match(cells, _COLUMNS).keys()
        return roles >= {*_REQUIRED} and not roles.isdisjoint({"right", "width"})

    return table.find(is_header) is not None


def _annotations(rows: list[Row], file: Path, root: Path) -> Iterator[Annotation]:
    _refuse_thousands_points(rows)
    marks: dict[tuple[str, Split | None], list[Mark]] = defaultdict(list)
    for row in rows:
        if not row["image"]:
            raise LclError(f"{row.where}: no image is named.")
        own = marks[row["image"], read_split(row) or split_of(file, root)]
        if row["left"] or row["top"]:
            if "lesion" in row.cells and not row["lesion"]:
                raise LclError(f"{row.where}: this box has no class.")
            own.append(Mark(row["lesion"] or "lesion", _box(row)))
    edges = [edge for own in marks.values() for mark in own for edge in mark.box]
    if edges and max(edges) <= 1.01:
        raise LclError(f"{file}: the coordinates look like fractions. Give them in pixels.")
    for (image, split), own in marks.items():
        yield Annotation(image, file, in_pixels(own, None, file), split)


def _refuse_thousands_points(rows: list[Row]) -> None:
    """`1.100` may be eleven hundred, unless the table's other numbers have decimal points."""
    cells = [(row, row[role]) for row in rows for role in _EDGES if row[role]]
    pointed = [(row, cell) for row, cell in cells if "." in cell]
    if 0 < len(pointed) < len(cells) and all(re.fullmatch(r"[1-9]\.\d{3}", c) for _, c in pointed):
        row, cell = pointed[0]
        raise LclError(
            f"{row.where}: is the point in '{cell}' decimal? Write thousands without it."
        )


def _box(row: Row) -> list[float]:
    if "right" in row.cells:
        return numbers((row[edge] for edge in ("left", "top", "right", "bottom")), 4, row.where)
    x, y, w, h = numbers((row[key] for key in ("left", "top", "width", "height")), 4, row.where)
    return [x, y, x + w, y + h]
