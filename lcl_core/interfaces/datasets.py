"""Readers of photographs with grades, with lesion marks, or with both."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from lcl_core.data.records import Dataset, MarkSet
from lcl_core.data.scale import Scale, load_scale
from lcl_core.interfaces.plugin import Plugin


@dataclass(frozen=True)
class Source:
    path: Path
    #: A label file that the user named, and the headers that they gave for its columns.
    #: Columns that the reader does not take are refused.
    labels: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    scale: Scale = field(default_factory=load_scale)
    #: Where the photographs are, for marks that are kept apart from them.
    images: Path | None = None


class DatasetReader(Plugin):
    """Both methods answer None, quickly, for a path that is not in this reader's layout."""

    kind = "datasets"
    #: A reader of a general format is asked only after those of particular data sets.
    general: ClassVar[bool] = False

    def read(self, source: Source) -> Dataset | None:
        return None

    def read_marks(self, source: Source) -> MarkSet | None:
        return None
