"""Lesion boxes in YOLO text files."""

import re
from functools import partial
from pathlib import Path

from lcl_core.data.labels import split_of
from lcl_core.data.listing import child, find_photos
from lcl_core.data.records import Mark, MarkSet
from lcl_core.errors import LclError
from lcl_core.files import read_text
from lcl_core.imaging.picture import Facts
from lcl_core.interfaces.datasets import DatasetReader, Source
from lcl_core.support.yaml_files import read_yaml

from .marks import Annotation, join, mark_files, numbers

_BOX_LINE = re.compile(r"\s*\d+(\.0)?([ \t]+[-+.,\deE]+){4,}\s*$", re.MULTILINE)


class Yolo(DatasetReader):
    """YOLO text: `class x y width height` as fractions. An empty file marks a clean photograph."""

    general = True

    def read_marks(self, source: Source) -> MarkSet | None:
        files, root = mark_files(source, ".txt")
        images = source.images or root
        stems = {path.stem.casefold() for path in find_photos(images)} if files else set()
        texts = {file: read_text(file, megabytes=100) for file in files}
        boxed = {file for file, text in texts.items() if _BOX_LINE.match(text)}
        if not boxed:
            return None
        names = _class_names(root)
        annotations = (
            Annotation(
                file.stem, file, partial(_scaled, _marks(file, text, names)), split_of(file, root)
            )
            for file, text in texts.items()
            if file in boxed or file.stem.casefold() in stems
        )
        return join(annotations, images)


def _class_names(root: Path) -> dict[int, str]:
    if settings := child(root, r"data(set)?\.ya?ml"):
        content = read_yaml(settings)
        names = content.get("names") if isinstance(content, dict) else None
        if not isinstance(names, list | dict):
            raise LclError(f"{settings}: has no list of names.")
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {number: str(name) for number, name in pairs}
    pattern = r"classes\.txt|.*\.names"
    if listing := child(root, pattern) or child(root, "labels", pattern):
        lines = read_text(listing, megabytes=1).splitlines()
        return dict(enumerate(line.strip() for line in lines if line.strip()))
    return {}


def _marks(file: Path, text: str, names: dict[int, str]) -> list[Mark]:
    marks = []
    for number, line in enumerate(text.splitlines(), start=1):
        if line.strip():
            where = f"{file}, line {number}"
            label, x, y, width, height = numbers(line.split(), 5, where)
            if max(x, y, width, height) > 1.01:
                raise LclError(f"{where}: YOLO coordinates are fractions from 0 to 1.")
            if names and int(label) not in names:
                raise LclError(f"{where}: class {label:g} is not in the list of names.")
            box = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
            marks.append(Mark(names.get(int(label), f"class_{label:g}"), box))
    return marks


def _scaled(marks: list[Mark], facts: Facts) -> list[Mark]:
    sides = (facts.width, facts.height) * 2
    return [Mark(m.lesion, [v * s for v, s in zip(m.box, sides, strict=True)]) for m in marks]
