"""The DDR data set (Li et al. 2019)."""

from collections.abc import Iterator
from pathlib import Path

from lcl_core.data.labels import Label, attach, read_grade
from lcl_core.data.listing import child, find_files, find_photos
from lcl_core.data.records import Dataset, MarkSet, Split
from lcl_core.errors import LclError
from lcl_core.files import read_text
from lcl_core.interfaces.datasets import DatasetReader, Source
from lcl_core.toolkit.reading import Scale

from .mask_folders import read_mask_folders
from .voc import read_voc

_SPLITS: dict[str, Split] = {"train": "train", "valid": "val", "test": "test"}
_UNGRADABLE = "5"


class Ddr(DatasetReader):
    """DDR: grades, and lesions as masks or, failing those, as Pascal VOC boxes."""

    def read(self, source: Source) -> Dataset | None:
        root = _part(source.path, "DR_grading")
        parts = [
            attach(_labels(listing, source.scale), find_photos(folder), split)
            for name, split in _SPLITS.items()
            if root and (listing := child(root, rf"{name}\.txt")) and (folder := child(root, name))
        ]
        return sum(parts, Dataset([])) if parts else None

    def read_marks(self, source: Source) -> MarkSet | None:
        if masks := _part(source.path, "lesion_segmentation"):
            return read_mask_folders(masks, masks)
        if boxes := _part(source.path, "lesion_detection"):
            photos = source.images or _part(boxes.parent, "DR_grading") or boxes
            return read_voc(find_files(boxes, [".xml"]), boxes, photos)
        return None


def _part(path: Path, name: str) -> Path | None:
    return path if path.name.lower() == name.lower() else child(path, name)


def _labels(listing: Path, scale: Scale) -> Iterator[Label]:
    for number, line in enumerate(read_text(listing, megabytes=100).splitlines(), start=1):
        where, cells = f"{listing}, line {number}", line.strip().rsplit(maxsplit=1)
        if len(cells) == 1:
            raise LclError(f"{where}: expected a file name and a grade.")
        if cells:
            name, grade = cells
            yield Label(
                name, read_grade("" if grade == _UNGRADABLE else grade, scale, where), where
            )
