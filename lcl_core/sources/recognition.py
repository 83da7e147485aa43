"""Recognises what a path holds, by asking the readers."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from lcl_core import registry
from lcl_core.data.identity import identified_dataset, identified_marks
from lcl_core.data.labels import attach, read_labels
from lcl_core.data.listing import children
from lcl_core.data.records import Dataset, MarkSet, Problem, counted
from lcl_core.data.scale import load_scale
from lcl_core.errors import LclError
from lcl_core.files import StrPath
from lcl_core.interfaces.datasets import DatasetReader, Source

Found = TypeVar("Found", Dataset, MarkSet)
_MOST_WRAPPERS = 3


def make_source(
    path: StrPath, labels: StrPath | None, columns: Mapping[str, str] | None, scale: object
) -> Source:
    return Source(Path(path), Path(labels) if labels else None, columns or {}, load_scale(scale))


def read_dataset(source: Source, reader: str | None = None) -> tuple[str, Dataset]:
    """The reader's name, and the photographs with their grades."""

    def ask(plugin: DatasetReader) -> Dataset | None:
        columns = _WatchedColumns(source.columns)
        dataset = _read(plugin, replace(source, columns=columns))
        if dataset and dataset.photos and columns and not columns.was_read:
            raise _unused_columns(source)
        return dataset

    found = _recognise(source.path, reader, ask)
    if found is None or not found[1].photos:
        raise LclError(f"{source.path}: found no photographs{f' as {reader}' if reader else ''}.")
    return found[0], identified_dataset(Dataset(found[1].photos, _merged(found[1].problems)))


def _read(plugin: DatasetReader, source: Source) -> Dataset | None:
    if plugin.general:
        return plugin.read(source)
    given = source if source.labels is None else Source(source.path)
    # Unpacking a download often wraps it in a folder or two.
    for _ in range(_MOST_WRAPPERS + 1):
        if (published := plugin.read(given)) is not None:
            return relabel(published, source) if source.labels else published
        inside = children(given.path)
        if len(inside) != 1 or not inside[0].is_dir():
            break
        given = replace(given, path=inside[0])
    return None


class _WatchedColumns(Mapping[str, str]):
    """Shows whether a reader, which may be anyone's, took the columns that the user named."""

    def __init__(self, columns: Mapping[str, str]) -> None:
        self._columns = columns
        self.was_read = False

    def __getitem__(self, role: str) -> str:
        self.was_read = True
        return self._columns[role]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def _unused_columns(source: Source) -> LclError:
    return LclError(
        f"{source.path}: this data set has no table whose columns can be chosen, so --column "
        "(data.columns) would do nothing. Leave it out, or give a label file with --labels."
    )


def find_marks(source: Source, reader: str | None = None) -> tuple[str, MarkSet] | None:
    """The reader's name and the marked photographs, or None if no reader sees any marks."""
    found = _recognise(source.path, reader, lambda plugin: plugin.read_marks(source))
    if found and not found[1].photos:
        raise LclError(
            f"{source.path}: has marks, but their photographs were not found. "
            "Give their folder: --set lesions.images=FOLDER."
        )
    if found is None:
        return None
    return found[0], identified_marks(MarkSet(found[1].photos, _merged(found[1].problems)))


def read_marks(source: Source, reader: str | None = None) -> tuple[str, MarkSet]:
    if found := find_marks(source, reader):
        return found
    raise LclError(
        f"{source.path}: found no lesion marks. They can be mask folders, COCO JSON, "
        "Pascal VOC, YOLO text or a box CSV; see docs/data.md."
    )


def _recognise(
    path: Path, reader: str | None, ask: Callable[[DatasetReader], Found | None]
) -> tuple[str, Found] | None:
    if not path.exists():
        raise LclError(f"{path}: no such file or folder.")
    if reader:
        plugins = [(reader, registry.load("datasets", reader))]
    else:
        plugins = list(registry.working("datasets"))
    for general in (False, True):
        answers = [
            (name, answer)
            for name, plugin in plugins
            if plugin.general == general and (answer := ask(plugin())) is not None
        ]
        if len(answers) > 1:
            raise LclError(
                f"{path}: can be read as {' or '.join(name for name, _ in answers)}. "
                "Choose one with data.reader or lesions.reader (--reader for lcl check)."
            )
        if answers:
            return answers[0]
    return None


def relabel(published: Dataset, source: Source) -> Dataset:
    """The user's grades, if any, on a known set. Its splits and patients fill their gaps."""
    if source.labels is None:
        if source.columns:
            raise _unused_columns(source)
        return published
    labels = read_labels(source.labels, source.scale, source.columns)
    own = attach(labels, [photo.path for photo in published.photos])
    photos = [
        replace(
            new,
            split=new.split or old.split,
            patient=new.patient or old.patient,
            eye=new.eye or old.eye,
        )
        for new, old in zip(own.photos, published.photos, strict=True)
    ]
    return Dataset(photos, own.problems)


def _merged(problems: list[Problem]) -> list[Problem]:
    """One line for each kind of counted problem, however many label files had it."""
    alike: dict[tuple[str, str], list[Problem]] = defaultdict(list)
    merged = []
    for problem in problems:
        count, _, what = problem.message.partition(" ")
        if count == f"{len(problem.files):,}":
            alike[problem.kind, what].append(problem)
        else:
            merged.append(problem)
    for (kind, what), some in alike.items():
        files = [file for each in some for file in each.files]
        merged += counted(kind, what, files, (grade for each in some for grade in each.grades))
    return merged
