"""Any folder of photographs: with a label file, with a folder for each grade, or with neither."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lcl_core.data.grades import SIGNATURE as GRADES_SIGNATURE
from lcl_core.data.labels import (
    FOLDER_SPLITS,
    Label,
    attach,
    read_labels,
    split_of,
)
from lcl_core.data.listing import find_files, find_photos
from lcl_core.data.records import Dataset, Photo, Problem, Split, counted
from lcl_core.data.scale import Scale, plain
from lcl_core.data.tables import TABLE_SUFFIXES, NoHeader
from lcl_core.errors import LclError, examples
from lcl_core.interfaces.datasets import DatasetReader, Source
from lcl_core.support.outputs import starts_like

from .box_csv import box_rows


class Folder(DatasetReader):
    """A folder with a label file (CSV, TSV, xlsx), a folder for each grade, or no labels."""

    general = True

    def read(self, source: Source) -> Dataset | None:
        if not source.path.is_dir():
            raise LclError(
                f"{source.path}: is a file. Give the photographs' folder, and labels with --labels."
            )
        root, paths = source.path, find_photos(source.path)
        tables, problems = _label_files(source)
        if tables:
            dataset = _from_tables(tables, paths, root, by_name=source.labels is None)
        else:
            dataset = _from_folders(paths, root, source.scale)
        photos = [_completed(photo, root) for photo in dataset.photos]
        return Dataset(photos, problems + dataset.problems)


def _label_files(source: Source) -> tuple[dict[Path, list[Label]], list[Problem]]:
    if source.labels:
        return {source.labels: read_labels(source.labels, source.scale, source.columns)}, []
    tables, problems = {}, []
    for file in find_files(source.path, (*TABLE_SUFFIXES, ".xls")):
        predicted = "submission" in file.name.lower() or starts_like(file, GRADES_SIGNATURE)
        if predicted or box_rows(file) is not None:
            problems.append(Problem("not_labels", "Predictions or boxes, not labels", [str(file)]))
            continue
        try:
            tables[file] = read_labels(file, source.scale, source.columns)
        except NoHeader as error:
            problems.append(Problem("not_labels", f"Not read as labels. {error}", []))
    return tables, problems


def _from_tables(
    tables: dict[Path, list[Label]], paths: list[Path], root: Path, by_name: bool
) -> Dataset:
    """Several label files are fine when each is a split's: `train.csv`, `test/labels.csv`."""
    splits = {file: _split_of_table(file, root) if by_name else None for file in tables}
    if len(tables) > 1 and (None in splits.values() or len({*splits.values()}) < len(tables)):
        raise LclError(f"{root}: has several label files ({examples([*tables])}). Use --labels.")
    labels = (
        replace(label, split=label.split or splits[file])
        for file, rows in tables.items()
        for label in rows
    )
    return attach(labels, paths, root=root)


def _split_of_table(file: Path, root: Path) -> Split | None:
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", file.stem)
    named = {FOLDER_SPLITS[word.lower()] for word in words if word.lower() in FOLDER_SPLITS}
    return named.pop() if len(named) == 1 else split_of(file, root)


def _from_folders(paths: list[Path], root: Path, scale: Scale) -> Dataset:
    """The grade is the first folder below the root that is not a split or `images`."""
    folders = {path: _grade_folder(path, root) for path in paths}
    grades: dict[str, int | None] = {}
    for name in {*folders.values()} - {""}:
        with suppress(ValueError):
            grades[name] = scale.read(re.sub(r"(?i)^(grade|level|class|stage)[-_ ]?", "", name))
    others = sorted({*folders.values()} - {*grades, ""})
    if len({*grades.values()} - {None}) < 2:
        return Dataset([Photo(path) for path in paths])
    if others:
        raise LclError(
            f"{root}: the folders {examples(sorted(grades))} look like grades, but "
            f"{examples(others)} not. Give your scale (--scale) or a label file (--labels). "
            "If the folders are not grades, use a label file with empty grades."
        )
    photos = [Photo(path, grades.get(folders[path])) for path in paths]
    ungraded = [photo.path for photo in photos if photo.grade is None]
    return Dataset(photos, counted("unlabelled", "photographs are in no grade's folder", ungraded))


def _grade_folder(path: Path, root: Path) -> str:
    for name in path.relative_to(root).parts[:-1]:
        if plain(name) not in FOLDER_SPLITS and not plain(name).endswith(("images", "photos")):
            return name
    return ""


def _completed(photo: Photo, root: Path) -> Photo:
    return replace(photo, split=photo.split or split_of(photo.path, root))
