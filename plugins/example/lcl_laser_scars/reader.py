from functools import partial
from pathlib import Path

from lcl_core import LclError
from lcl_core.data.listing import find_photos
from lcl_core.data.records import Mark, MarkedPhoto, MarkSet, Photo
from lcl_core.files import read_text
from lcl_core.imaging.picture import Facts
from lcl_core.interfaces.datasets import DatasetReader, Source


class ScarLists(DatasetReader):
    """`a.scars` beside `a.jpg`, with a line `x y radius` for each laser scar."""

    def read_marks(self, source: Source) -> MarkSet | None:
        if not any(source.path.glob("*.scars")):
            return None
        lists = {path: path.with_suffix(".scars") for path in find_photos(source.path)}
        return MarkSet([MarkedPhoto(Photo(p), [f], partial(_scars, f)) for p, f in lists.items()])


def _scars(file: Path, _: Facts) -> list[Mark]:
    try:
        lines = read_text(file, megabytes=1).splitlines()
        circles = [[float(word) for word in line.split()] for line in lines if line.strip()]
        return [Mark("laser_scar", (x - r, y - r, x + r, y + r)) for x, y, r in circles]
    except ValueError as error:
        raise LclError(f"{file}: each line must be x, y and a radius ({error}).") from error
