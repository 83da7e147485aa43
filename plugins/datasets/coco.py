"""Lesion boxes in COCO JSON."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lcl_core.data.labels import FOLDER_SPLITS, split_of
from lcl_core.data.records import Mark, MarkSet
from lcl_core.errors import LclError
from lcl_core.files import read_json
from lcl_core.interfaces.datasets import DatasetReader, Source

from .marks import Annotation, in_pixels, join, mark_files, numbers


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
                except (KeyError, TypeError, AttributeError) as error:
                    raise LclError(f"{file}: not complete COCO JSON ({error!r}).") from error
        if source.path.is_file() and root.name.lower() == "annotations":
            root = root.parent
        return join(annotations, source.images or root) if annotations else None


def _annotations(content: dict[str, Any], file: Path, root: Path) -> Iterator[Annotation]:
    words = [word for word in re.split("[^a-z]+", file.stem.lower()) if word in FOLDER_SPLITS]
    split = FOLDER_SPLITS[words[0]] if len(words) == 1 else split_of(file, root)
    names = {
        category["id"]: str(category["name"] or "").strip() for category in content["categories"]
    }
    if not all(names.values()):
        raise LclError(f"{file}: a category has no name.")
    marks: dict[object, list[Mark]] = defaultdict(list)
    for each in content["annotations"]:
        x, y, width, height = numbers(each["bbox"], 4, f"{file}, annotation {each.get('id')}")
        box = (x, y, x + width, y + height)
        marks[each["image_id"]].append(Mark(names[each["category_id"]], box))
    ids = [image["id"] for image in content["images"]]
    if len(set(ids)) < len(ids) or not marks.keys() <= set(ids):
        raise LclError(f"{file}: every image_id must be the id of exactly one image.")
    for image in content["images"]:
        name = str(image["file_name"])
        width, height = numbers([image.get("width") or 0, image.get("height") or 0], 2, file)
        read = in_pixels(marks[image["id"]], (width, height), f"{file}, {name}")
        yield Annotation(name, file, read, split)
