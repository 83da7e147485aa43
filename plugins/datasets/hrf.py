"""The High-Resolution Fundus database (Budai et al. 2013)."""

import re

from lcl_core.data.listing import child, find_photos
from lcl_core.data.records import Dataset, Photo
from lcl_core.interfaces.datasets import DatasetReader, Source


class Hrf(DatasetReader):
    """HRF. It has no grades; its vessel and field masks are not photographs."""

    def read(self, source: Source) -> Dataset | None:
        folder = child(source.path, "images")
        if folder is None or not child(source.path, "manual1|mask"):
            return None
        paths = find_photos(folder)
        if not all(re.fullmatch(r"\d+_(h|g|dr)", path.stem, re.IGNORECASE) for path in paths):
            return None
        return Dataset([Photo(path) for path in paths])
