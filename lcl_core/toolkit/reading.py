"""Helpers for readers of data sets: tables, file names, scales and masks. None imports torch."""

from pathlib import Path

from lcl_core.data.grades import SIGNATURE
from lcl_core.data.headers import VOCABULARY, words
from lcl_core.data.label_maps import LABEL_MAP_NAME, read_label_map
from lcl_core.data.lookup import (
    NameIndex,
    index_paths,
    is_photo_name,
    names_only_an_eye,
    photo_stem,
)
from lcl_core.data.mask_classes import MappedMasks, UnmappedMasks
from lcl_core.data.names import read_name
from lcl_core.data.scale import Scale, load_scale
from lcl_core.data.tables import TABLE_SUFFIXES, NoHeader, Row, TableFile, match, read_table
from lcl_core.imaging.decode import MAX_PIXELS
from lcl_core.support.outputs import starts_like

__all__ = [
    "LABEL_MAP_NAME",
    "MAX_PIXELS",
    "TABLE_SUFFIXES",
    "VOCABULARY",
    "MappedMasks",
    "NameIndex",
    "NoHeader",
    "Row",
    "Scale",
    "TableFile",
    "UnmappedMasks",
    "holds_predictions",
    "index_paths",
    "is_photo_name",
    "load_scale",
    "match",
    "names_only_an_eye",
    "photo_stem",
    "read_label_map",
    "read_name",
    "read_table",
    "words",
]


def holds_predictions(file: Path) -> bool:
    """Whether `lcl grade` wrote it. Such a table looks like labels, and is none."""
    return starts_like(file, SIGNATURE)
