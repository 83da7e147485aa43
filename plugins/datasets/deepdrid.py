"""DeepDRiD's regular fundus photographs (Liu et al. 2022)."""

import re
from dataclasses import replace

from lcl_core.data.labels import attach, read_labels
from lcl_core.data.listing import child, find_photos
from lcl_core.data.records import Dataset, Photo, Split
from lcl_core.interfaces.datasets import DatasetReader, Source

#: Each split's folder and table.
_PARTS: dict[Split, tuple[str, str]] = {
    "train": ("regular-fundus-training", r"regular-fundus-training\.csv"),
    "val": ("regular-fundus-validation", r"regular-fundus-validation\.csv"),
    "test": (r"Online-Challenge1.{0,5}2-Evaluation", r"Challenge1_labels\.(xlsx|csv)"),
}


class Deepdrid(DatasetReader):
    """DeepDRiD: two views of each eye, with the grade in that eye's column."""

    def read(self, source: Source) -> Dataset | None:
        root = child(source.path, "regular_fundus_images") or source.path
        scale = source.scale.model_copy(update={"ungradable": [*source.scale.ungradable, "5"]})
        parts = []
        for split, (name, table_name) in _PARTS.items():
            if folder := child(root, name):
                table = child(folder, table_name)
                # The tables' paths are those of the publisher's machine.
                columns = {"image": "image_id", **source.columns} if table else {}
                labels = read_labels(table, scale, columns) if table else []
                parts.append(attach(labels, find_photos(folder), split))
        if not parts:
            return None
        dataset = sum(parts, Dataset([]))
        return Dataset([_completed(photo) for photo in dataset.photos], dataset.problems)


def _completed(photo: Photo) -> Photo:
    """The test set's table has no patient and no eye; a name like `347_l1` has both."""
    if not (name := re.fullmatch(r"(\d+)_([lr])\d", photo.path.stem)):
        return photo
    eye = "left" if name[2] == "l" else "right"
    return replace(photo, patient=photo.patient or name[1], eye=photo.eye or eye)
