"""EyePACS, as Kaggle's 2015 Diabetic Retinopathy Detection competition gives it."""

from dataclasses import replace
from pathlib import Path

from lcl_core.data.labels import Label, attach, read_labels, split_of
from lcl_core.data.listing import child, find_photos
from lcl_core.data.records import Dataset, Photo, Split
from lcl_core.interfaces.datasets import DatasetReader, Source
from lcl_core.toolkit.reading import read_name

_LABEL_FILES: dict[str, Split] = {
    r"trainLabels\.csv": "train",
    r"retinopathy_solution\.csv": "test",
}


class Eyepacs(DatasetReader):
    """EyePACS: `10_left` and `10_right` are one patient; Public is validation, Private is test."""

    def read(self, source: Source) -> Dataset | None:
        files = {
            path: split
            for pattern, split in _LABEL_FILES.items()
            # Unzipping puts a file into a folder of its own name.
            if (path := child(source.path, pattern, pattern) or child(source.path, pattern))
        }
        if not files:
            return None
        paths = [p for p in find_photos(source.path) if p.parent != source.path / "sample"]
        if not any(read_name(path.name).eye for path in paths):
            return None
        labels: list[Label] = []
        for file, split in files.items():
            rows = read_labels(file, source.scale, source.columns)
            labels += [replace(label, split=label.split or split) for label in rows]
        dataset = attach(labels, paths)
        return Dataset([_complete(p, source.path) for p in dataset.photos], dataset.problems)


def _complete(photo: Photo, root: Path) -> Photo:
    return replace(photo, split=photo.split or split_of(photo.path, root))
