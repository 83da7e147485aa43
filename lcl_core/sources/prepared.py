"""The folder that `lcl prepare` writes, and `--data` accepts."""

from pathlib import Path

from lcl_core.data.records import Dataset, Photo, Problem
from lcl_core.data.store import Store
from lcl_core.errors import LclError
from lcl_core.imaging.picture import Preprocessing
from lcl_core.interfaces.datasets import Source
from lcl_core.sources.recognition import read_dataset, relabel
from lcl_core.support.formats import read_stamped

INDEX = "prepared.json"


def open_dataset(source: Source, reader: str | None) -> tuple[str, Dataset, Store | None]:
    """A data set in any layout, with its store if `source` is a prepared folder."""
    name, dataset, store = (
        _open_prepared(source)
        if (source.path / INDEX).is_file()
        else (*read_dataset(source, reader), None)
    )
    for photo in dataset.photos:
        if photo.grade is not None and photo.grade not in source.scale.grades:
            raise LclError(f"{photo.path}: its grade, {photo.grade}, is not on the given scale.")
    return name, dataset, store


def _open_prepared(source: Source) -> tuple[str, Dataset, Store]:
    index = read_stamped(source.path / INDEX, "prepared")
    dataset = Dataset(
        [Photo(**photo | {"path": Path(photo["path"])}) for photo in index["photos"]],
        [Problem(**problem) for problem in index["problems"]],
    )
    store = Store(source.path, Preprocessing.parse(index["preprocessing"], str(source.path)))
    return index["reader"], relabel(dataset, source), store
