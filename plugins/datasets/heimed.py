"""The Hamilton Eye Institute Macular Edema data set (Giancardo et al. 2012)."""

import gzip
import zlib
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.listing import child, children
from lcl_core.data.masks import components
from lcl_core.data.records import Dataset, Mark, MarkedPhoto, MarkSet, Photo, counted
from lcl_core.errors import LclError
from lcl_core.files import require_file
from lcl_core.imaging.picture import Facts
from lcl_core.interfaces.datasets import DatasetReader, Source

_EXUDATE = b"Exudate"


class Heimed(DatasetReader):
    """HEI-MED: exudates, and no grades. Other lesions are marked in part, so count as unsure."""

    def read(self, source: Source) -> Dataset | None:
        photos = _photos(source.path)
        return Dataset([Photo(path) for path in photos]) if photos else None

    def read_marks(self, source: Source) -> MarkSet | None:
        marked, unmarked = [], []
        for path in _photos(source.path):
            files = (path.with_suffix(".map.gz"), path.with_suffix(".GND"))
            if all(file.is_file() for file in files):
                marked.append(MarkedPhoto(Photo(path), files, partial(_marks, *files)))
            else:
                unmarked.append(path)
        problems = counted("unmarked", "photographs lack a .map.gz or .GND file", unmarked)
        return MarkSet(marked, problems) if marked else None


def _photos(root: Path) -> list[Path]:
    """The PNG files beside them are vessels that a program found."""
    files = children(child(root, "DMED") or root)
    if not any(file.name.endswith(".map.gz") for file in files):
        return []
    return [file for file in files if file.suffix.lower() == ".jpg"]


def _marks(map_file: Path, kinds_file: Path, facts: Facts) -> list[Mark]:
    """Line n of the .GND file, after the count, says what region n of the map is."""
    regions = _read_map(map_file, facts)
    require_file(kinds_file, megabytes=1)
    kinds = kinds_file.read_bytes().splitlines()[1 : regions.max() + 1]
    if regions.min() < 0 or len(kinds) < regions.max():
        raise LclError(f"{kinds_file}: does not list every region of {map_file.name}.")
    exudates = np.array([False, *(kind.startswith(_EXUDATE) for kind in kinds)])[regions]
    return [Mark("hard_exudate", box, shape) for box, shape in components(exudates)] + [
        Mark("other", box, shape, certain=False)
        for box, shape in components((regions > 0) & ~exudates)
    ]


def _read_map(path: Path, facts: Facts) -> NDArray[np.int32]:
    """A code, the width and the height, and then the number of each pixel's region."""
    try:
        with gzip.open(path) as file:
            values = np.frombuffer(file.read(4 * (3 + facts.width * facts.height)), "<i4")
        if values[1:3].tolist() != [facts.width, facts.height]:
            raise ValueError(f"its photograph is {facts.width}x{facts.height}")
        return values[3:].reshape(facts.height, facts.width)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise LclError(f"{path}: this map cannot be read ({error}).") from error
