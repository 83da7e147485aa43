"""APTOS 2019, as Kaggle gives it."""

from lcl_core.data.labels import attach, read_labels
from lcl_core.data.listing import child, children, find_photos
from lcl_core.data.records import Dataset
from lcl_core.interfaces.datasets import DatasetReader, Source
from lcl_core.toolkit.reading import TABLE_SUFFIXES, NoHeader, TableFile, read_table

_PUBLISHED_TABLES = {"train.csv", "test.csv", "sample_submission.csv"}


class Aptos(DatasetReader):
    """APTOS 2019. Its test photographs have no grades, so LCL carves the splits from training."""

    def read(self, source: Source) -> Dataset | None:
        labels, folder = child(source.path, r"train\.csv"), child(source.path, "train_images")
        tables = {p.name.lower() for p in children(source.path) if p.suffix in TABLE_SUFFIXES}
        if not (labels and folder and tables <= _PUBLISHED_TABLES):
            return None
        table = TableFile(labels)
        try:
            read_table(
                table, {"image": [["id_code"]], "grade": [["diagnosis"]]}, ["image", "grade"]
            )
        except NoHeader:
            return None
        dataset = attach(read_labels(table, source.scale, source.columns), find_photos(folder))
        if ungraded := child(source.path, "test_images"):
            dataset += attach([], find_photos(ungraded))
        return dataset
