"""Lesion boxes, polygons and run lengths in COCO JSON."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lcl_core.data.labels import split_of_file
from lcl_core.data.records import Mark, MarkSet
from lcl_core.errors import LclError
from lcl_core.files import read_json
from lcl_core.interfaces.datasets import DatasetReader, Source

from .marks import Annotation, in_pixels, join, mark_files, numbers
from .shapes import bounds, filled, from_runs


class Coco(DatasetReader):
    """COCO JSON. A file or folder with `train`, `val` or `test` in its name gives the split."""

    general = True

    def read_marks(self, source: Source) -> MarkSet | None:
        files, root = mark_files(source, ".json")
        annotations: list[Annotation] = []
        for file in files:
            content = read_json(file)
            if isinstance(content, dict) and {"images", "annotations"} <= content.keys():
                try:
                    annotations += _annotations(content, file, root)
                except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
                    raise LclError(f"{file}: not complete COCO JSON ({error!r}).") from error
        if source.path.is_file() and root.name.lower() == "annotations":
            root = root.parent
        return join(annotations, source.images or root) if annotations else None


def _annotations(content: dict[str, Any], file: Path, root: Path) -> Iterator[Annotation]:
    split = split_of_file(file, root)
    names = {
        category["id"]: str(category["name"] or "").strip() for category in content["categories"]
    }
    if not all(names.values()):
        raise LclError(f"{file}: a category has no name.")
    marks: dict[object, list[Mark]] = defaultdict(list)
    for each in content["annotations"]:
        where = f"{file}, annotation {each.get('id')}"
        marks[each["image_id"]].append(_mark(names[each["category_id"]], each, where))
    ids = [image["id"] for image in content["images"]]
    if len(set(ids)) < len(ids) or not marks.keys() <= set(ids):
        raise LclError(f"{file}: every image_id must be the id of exactly one image.")
    for image in content["images"]:
        name = str(image["file_name"])
        width, height = numbers([image.get("width") or 0, image.get("height") or 0], 2, file)
        read = in_pixels(marks[image["id"]], (width, height), f"{file}, {name}")
        yield Annotation(name, file, read, split)


def _mark(lesion: str, annotation: dict[str, Any], where: str) -> Mark:
    """An outline's own box counts: exporters round `bbox`, and the shape must fit its box."""
    outline = annotation.get("segmentation")
    if isinstance(outline, dict) and (found := from_runs(outline)):
        return Mark(lesion, *found)
    if isinstance(outline, list) and outline:
        parts = outline if isinstance(outline[0], list) else [outline]
        if polygons := [numbers(p, len(p) // 2 * 2, where) for p in parts if len(p) >= 6]:
            box = bounds(polygons)
            return Mark(lesion, box, filled(polygons, box))
    x, y, width, height = numbers(annotation["bbox"], 4, where)
    return Mark(lesion, (x, y, x + width, y + height))
