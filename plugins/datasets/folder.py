"""Any folder of photographs: with label files, with a folder for each grade, or with neither."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from lcl_core.data.labels import (
    Label,
    attach,
    attach_tables,
    read_labels,
    split_of,
    split_of_file,
)
from lcl_core.data.listing import find_files, find_photos
from lcl_core.data.records import Dataset, Problem
from lcl_core.errors import LclError, examples
from lcl_core.interfaces.datasets import DatasetReader, Source
from lcl_core.toolkit.reading import (
    TABLE_SUFFIXES,
    VOCABULARY,
    NoHeader,
    TableFile,
    holds_predictions,
    index_paths,
    is_photo_name,
    match,
    photo_stem,
)

from .box_csv import holds_boxes
from .grade_folders import read_grade_folders


class Folder(DatasetReader):
    """A folder with label files (CSV, TSV, xlsx, lists), a folder for each grade, or no labels."""

    general = True

    def read(self, source: Source) -> Dataset | None:
        if not source.path.is_dir():
            raise LclError(
                f"{source.path}: is a file. Give the photographs' folder, and labels with --labels."
            )
        root, paths = source.path, find_photos(source.path)
        problems: list[Problem] = []
        if source.labels:
            labels = read_labels(source.labels, source.scale, source.columns)
            dataset = attach(labels, paths, root=root)
        elif tables := dict(_label_files(source, paths, problems)):
            dataset = attach_tables(_with_photos(tables, paths, root), paths, root=root)
        elif source.columns and problems:
            raise LclError(f"{root}: no table has the columns that were named. {problems[0]}")
        else:
            dataset = read_grade_folders(paths, root, source.scale)
        photos = [replace(p, split=p.split or split_of(p.path, root)) for p in dataset.photos]
        return Dataset(photos, problems + dataset.problems)


def _label_files(
    source: Source, paths: Sequence[Path], problems: list[Problem]
) -> Iterator[tuple[Path, list[Label]]]:
    """Adds the tables that hold something else to `problems`."""
    stems = {photo_stem(path.name) for path in paths}
    index = cache(partial(index_paths, paths))
    for file in find_files(source.path, (*TABLE_SUFFIXES, ".xls", ".ods", ".txt")):
        if file.suffix.lower() == ".txt" and (file.stem in stems or not _lists_photos(file)):
            continue
        predicted = "submission" in file.name.lower() or holds_predictions(file)
        if predicted or holds_boxes(table := TableFile(file)):
            problems.append(Problem("not_labels", "Predictions or boxes, not labels", [str(file)]))
            continue
        try:
            labels = read_labels(table, source.scale, source.columns)
        except NoHeader as error:
            problems.append(Problem("not_labels", f"Not read as labels. {error}", []))
            continue
        # Any two columns of words and small numbers look like a list with no header.
        if not table.find(lambda cells: match(cells, VOCABULARY)) and not any(
            map(index().candidates, (label.image for label in labels))
        ):
            problems.append(Problem("not_labels", "Names no photograph", [str(file)]))
            continue
        split = split_of_file(file, source.path)
        yield file, [replace(label, split=label.split or split) for label in labels]


def _lists_photos(file: Path) -> bool:
    """Most text files are notes or marks. A list has a file name and more in its first lines."""
    with file.open(encoding="utf-8", errors="replace") as text:
        lines = text.read(1000).replace(",", " ").replace(";", " ").splitlines()[:2]
    return any(is_photo_name(word) for line in lines for word in line.split()[:-1])


def _with_photos(
    tables: dict[Path, list[Label]], paths: Sequence[Path], root: Path
) -> Iterator[tuple[list[Label], Sequence[Path]]]:
    """A table speaks of the nearest folder that holds photographs: a site's, or a split's."""
    above = {folder for file in tables for folder in file.parents}
    below: dict[Path, list[Path]] = defaultdict(list)
    for path in paths:
        for folder in above.intersection(path.parents):
            below[folder].append(path)
    homes = {file: next((f for f in file.parents if f in below), root) for file in tables}
    at_home: dict[Path, list[Path]] = defaultdict(list)
    for file, home in homes.items():
        at_home[home].append(file)
    for file, home in homes.items():
        rivals = [other for folder in (home, *home.parents) for other in at_home.get(folder, [])]
        splits = {split_of_file(other, root) for other in rivals}
        if len(rivals) > 1 and (None in splits or len(splits) < len(rivals)):
            raise LclError(f"{root}: has several label files ({examples(rivals)}). Use --labels.")
        own = below[home]
        if len(own) < len(paths) and not _keeps_to(tables[file], own, paths, len(tables) > 1):
            yield tables[file], paths
        else:
            yield tables[file], own


def _keeps_to(
    labels: Sequence[Label], own: Sequence[Path], paths: Sequence[Path], has_peers: bool
) -> bool:
    """A lone table may speak of other folders too, unless those reuse its folder's names."""
    index = index_paths(own)
    if not any(index.candidates(label.image) for label in labels):
        return has_peers
    if has_peers:
        return True
    has_folders = any("/" in label.image.replace("\\", "/") for label in labels)
    return not has_folders and any(index.candidates(path.name) for path in {*paths} - {*own})
