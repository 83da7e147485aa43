"""DeepDRiD's regular fundus photographs (Liu et al. 2022)."""

from dataclasses import replace

from lcl_core.data.labels import attach, to_label
from lcl_core.data.listing import child, find_photos
from lcl_core.data.records import Dataset, Split
from lcl_core.data.tables import Row, read_table
from lcl_core.errors import LclError
from lcl_core.interfaces.datasets import DatasetReader, Source

_FOLDERS: dict[str, Split] = {
    "regular-fundus-training": "train",
    "regular-fundus-validation": "val",
}
_COLUMNS = {
    "image": [["image_id"]],
    "patient": [["patient_id"]],
    "left": [["left_eye_DR_Level"]],
    "right": [["right_eye_DR_Level"]],
}


class Deepdrid(DatasetReader):
    """DeepDRiD: two views of each eye, with the grade in that eye's column."""

    def read(self, source: Source) -> Dataset | None:
        root = child(source.path, "regular_fundus_images") or source.path
        scale = source.scale.model_copy(update={"ungradable": [*source.scale.ungradable, "5"]})
        parts = []
        for name, split in _FOLDERS.items():
            if table := child(root, name, rf"{name}\.csv"):
                rows = read_table(table, _COLUMNS, list(_COLUMNS))
                labels = [to_label(_with_grade(row), scale) for row in rows]
                parts.append(attach(labels, find_photos(table.parent), split))
        return sum(parts, Dataset([])) if parts else None


def _with_grade(row: Row) -> Row:
    if row["left"] and row["right"]:
        raise LclError(f"{row.where}: both eyes have a grade, and a row should have one.")
    eye = "left" if row["left"] else "right"
    return replace(row, cells=row.cells | {"grade": row[eye], "eye": eye if row[eye] else ""})
