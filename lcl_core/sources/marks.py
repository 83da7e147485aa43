"""Lesion marks that go with a graded set."""

from dataclasses import replace
from pathlib import Path

from lcl_core.data.records import MarkSet
from lcl_core.errors import LclError
from lcl_core.interfaces.datasets import Source
from lcl_core.sources.recognition import read_marks


def read_marks_beside(source: Source, graded: Path | None, reader: str | None = None) -> MarkSet:
    """Marks that come without photographs are those of the set in `graded`."""
    try:
        return read_marks(source, reader)[1]
    except LclError as first_error:
        if source.images:
            raise
        try:
            return read_marks(replace(source, images=graded), reader)[1]
        except LclError:
            raise first_error from None
