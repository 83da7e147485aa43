"""Messidor-2, with the adjudicated grades of Krause et al. 2018."""

from dataclasses import replace

from lcl_core.data.labels import attach, read_labels
from lcl_core.data.listing import child, find_photos
from lcl_core.data.records import Dataset, Problem
from lcl_core.interfaces.datasets import DatasetReader, Source
from lcl_core.toolkit.reading import index_paths, read_table

_EYES = {"left": [["left"]], "right": [["right"]]}


class Messidor2(DatasetReader):
    """Messidor-2: `messidor_data.csv` has the grades, and `messidor-2.csv` pairs the eyes."""

    def read(self, source: Source) -> Dataset | None:
        grades = child(source.path, r"messidor_data\.csv")
        pairs = child(source.path, r"messidor-2\.csv")
        if not (grades or pairs):
            return None
        paths = find_photos(child(source.path, "images") or source.path)
        labels = read_labels(grades, source.scale, source.columns) if grades else []
        dataset = attach(labels, paths)
        if pairs is None:
            note = "messidor-2.csv is missing, so a patient's two eyes cannot be kept together"
            return dataset + Dataset([], [Problem("no_patients", note, [])])
        index = index_paths(paths)
        photos = {photo.path: photo for photo in dataset.photos}
        for row in read_table(pairs, _EYES, list(_EYES)):
            for eye in _EYES:
                if path := index.one(row[eye], row.where):
                    photos[path] = replace(photos[path], patient=row["left"] or row[eye], eye=eye)
        return Dataset(list(photos.values()), dataset.problems)
