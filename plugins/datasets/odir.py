"""ODIR-5K (Peking University, 2019)."""

import re
from pathlib import Path

from lcl_core.data.labels import Label, attach
from lcl_core.data.listing import child, find_photos
from lcl_core.data.records import Dataset, Split, counted
from lcl_core.interfaces.datasets import DatasetReader, Source
from lcl_core.toolkit.basics import plain
from lcl_core.toolkit.reading import NoHeader, read_table

_TABLE = r"full_df\.csv|data\.xlsx|odir.*\.(csv|xlsx)"
_ORIGINALS = r"(odir-5k_)?training[ _](images|dataset)"
_COLUMNS = {
    "patient": [["ID"]],
    "left image": [["Left-Fundus"]],
    "right image": [["Right-Fundus"]],
    "left keywords": [["Left-Diagnostic Keywords"]],
    "right keywords": [["Right-Diagnostic Keywords"]],
}
_GRADES = {
    "normalfundus": 0,
    "mildnonproliferativeretinopathy": 1,
    "moderatenonproliferativeretinopathy": 2,
    "severenonproliferativeretinopathy": 3,
    "proliferativediabeticretinopathy": 4,
    "severeproliferativediabeticretinopathy": 4,
}


class Odir(DatasetReader):
    """ODIR-5K. Each eye's keywords give its grade; an eye with only other diseases has none."""

    def read(self, source: Source) -> Dataset | None:
        if (table := child(source.path, _TABLE)) is None:
            return None
        try:
            rows = read_table(table, _COLUMNS, list(_COLUMNS))
        except NoHeader:
            return None
        # Kaggle's table repeats a patient's row for each photograph.
        labels = {
            (row[f"{eye} image"], grade): Label(
                row[f"{eye} image"], grade, row.where, _split(row["patient"]), row["patient"], eye
            )
            for row in rows
            for eye in ("left", "right")
            for grade in [_grade(row[f"{eye} keywords"])]
        }
        paths, folder = find_photos(source.path), _photo_folder(source.path)
        others = [path for path in paths if not path.is_relative_to(folder)]
        note = f"copies and unlabelled photographs lie outside {folder.name}, and are left out"
        dataset = attach(labels.values(), [path for path in paths if path.is_relative_to(folder)])
        return dataset + Dataset([], counted("left_out", note, others))


def _photo_folder(root: Path) -> Path:
    """The originals, where the download has them beside its reduced copies."""
    originals = (child(root, *["odir-5k"] * depth, _ORIGINALS) for depth in range(3))
    return next(filter(None, originals), None) or child(root, "preprocessed_images") or root


def _split(patient: str) -> Split | None:
    """No test grades are published, and even patients set the built-in model's cut points."""
    return None if not patient.isdecimal() else "test" if int(patient) % 2 else "train"


def _grade(keywords: str) -> int | None:
    named = map(plain, re.split("[,\uff0c]", keywords))
    return max((_GRADES[keyword] for keyword in named if keyword in _GRADES), default=None)
