"""The stage that reads lesion marks into boxes and shapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lcl_core import registry
from lcl_core.config.schema import Config, Lesions
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.lesions import Box, class_spellings, lesions_of
from lcl_core.data.records import Boxes, Dataset, Mark, MarkedPhoto, Problem
from lcl_core.data.scale import plain
from lcl_core.errors import LclError
from lcl_core.files import digest, read_json, signature, write_json
from lcl_core.imaging.picture import Preprocessing
from lcl_core.interfaces.detectors import Example
from lcl_core.pipeline.cache import Stage, StageCache
from lcl_core.pipeline.inputs import MarkedSet, PhotoSet
from lcl_core.pipeline.keys import Files, Pictures
from lcl_core.pipeline.preparation import NotPrepared, PreparedSet, prepare_set
from lcl_core.pipeline.shapes import decode_shape, encode_shape, within
from lcl_core.support.parallel import ahead
from lcl_core.support.progress import tracked
from lcl_core.training.runtime import Runtime

_MARKS = "marks.json"
#: Of the files beside one file of marks, those that may hold names. A growing log does not.
_LISTS = (".txt", ".names", ".yaml", ".yml", ".json", ".csv", ".xml")
#: A lesion's name, its box, and its encoded shape.
_Row = tuple[str, Box, str | None]


@dataclass(frozen=True)
class Marks:
    """Of some photographs. Boxes are in pixels of the originals."""

    photographs: list[PreparedPhoto]
    classes: list[str]
    boxes: list[Boxes]
    #: For each of those boxes, encoded.
    shapes: list[list[str | None]]

    def examples(self) -> list[Example]:
        return [
            Example(
                item,
                boxes.moved(item.facts.crop.to_prepared(boxes.xyxy)),
                [decode_shape(each) if each else None for each in shapes],
            )
            for item, boxes, shapes in zip(self.photographs, self.boxes, self.shapes, strict=True)
        ]

    def relabelled(self, found: Boxes, classes: Sequence[str]) -> Boxes:
        """Those of a detector's boxes whose class is marked too, with the marks' labels."""
        known = {plain(name): label for label, name in enumerate(self.classes)}
        labels = np.array([known.get(plain(name), -1) for name in classes])[found.labels]
        return Boxes(found.xyxy, labels, found.scores)[labels >= 0]


@dataclass(frozen=True)
class Truth:
    """All the marks, by photograph."""

    classes: list[str]
    boxes: dict[Path, Boxes]
    shapes: dict[Path, list[str | None]]
    problems: list[Problem]

    def of(self, items: list[PreparedPhoto]) -> Marks:
        paths = [item.photo.path for item in items]
        boxes, shapes = [self.boxes[p] for p in paths], [self.shapes[p] for p in paths]
        return Marks(items, self.classes, boxes, shapes)


@dataclass(frozen=True)
class _Sources:
    photos: list[MarkedPhoto]

    @property
    def cache_key(self) -> str:
        # One file may hold all the marks, and is looked at once.
        status = {file: signature([file]) for file in {f for p in self.photos for f in p.files}}
        return digest([[str(p.photo.path), *map(status.get, p.files)] for p in self.photos])


@dataclass(frozen=True)
class MarkReading(Stage):
    name = "marks"
    #: The revision of each that was asked.
    readers: dict[str, str]
    files: _Sources
    #: A reader may draw on files that it does not list, such as one of class names.
    neighbours: Files
    photographs: Pictures

    def build(self, folder: Path, runtime: Runtime) -> None:
        pairs = list(zip(self.files.photos, self.photographs.items, strict=True))
        rows = tracked(ahead(lambda pair: _read(*pair), pairs), "Reading marks", len(pairs))
        write_json(folder / _MARKS, list(rows), indent=None)


def prepare_marks(
    config: Config, source: MarkedSet, preprocessing: Preprocessing, cache: StageCache
) -> tuple[PreparedSet, Truth]:
    listed = source.marks.photos
    dataset = Dataset([each.photo for each in listed], source.marks.problems)
    prepared = prepare_set(PhotoSet(source.namespace, dataset, None), preprocessing, cache)
    chosen = config.lesions.reader
    readers = [chosen] if chosen else [name for name, _ in registry.working("datasets")]
    stage = MarkReading(
        {name: registry.revision("datasets", name) for name in readers},
        _Sources([listed[item.row] for item in prepared.items]),
        _neighbours(config.lesions),
        Pictures(prepared.items),
    )
    if not (artifact := cache.run(stage)).exists:
        raise NotPrepared
    return prepared, _truth(config, prepared.items, read_json(artifact.folder / _MARKS))


def _neighbours(lesions: Lesions) -> Files:
    assert lesions.path is not None
    if lesions.path.is_dir():
        return Files(sorted(path for path in lesions.path.rglob("*") if path.is_file()))
    beside = lesions.path.parent.iterdir()
    return Files(sorted(path for path in beside if path.suffix.lower() in _LISTS))


def _truth(config: Config, items: Sequence[PreparedPhoto], per_photo: list[list[_Row]]) -> Truth:
    spellings = class_spellings(row[0] for rows in per_photo for row in rows)
    ignored = {plain(name) for name in config.lesions.ignore}
    classes = [name for name in spellings.values() if plain(name) not in ignored]
    if not classes:
        raise LclError("The marks hold no lesion, apart from those that lesions.ignore names.")
    labels = {name.casefold(): label for label, name in enumerate(classes)}
    boxes, shapes, empty = {}, {}, []
    for item, rows in zip(items, per_photo, strict=True):
        kept = [row for row in rows if row[0].casefold() in labels]
        own = Boxes.certain((labels[name.casefold()], box) for name, box, _ in kept)
        has_area = own.have_area()
        shapes[item.photo.path] = [kept[row][2] for row in np.flatnonzero(has_area)]
        boxes[item.photo.path] = own[has_area]
        empty += [str(item.photo.path)] * (not has_area.all())
    note = "Boxes with no area are left out"
    return Truth(classes, boxes, shapes, [Problem("empty_box", note, empty)] if empty else [])


def _read(marked: MarkedPhoto, item: PreparedPhoto) -> list[_Row]:
    def shape(mark: Mark, clipped: Box) -> str | None:
        if mark.shape is None:
            return None
        return encode_shape(within(mark.shape, np.array(mark.box, float), np.array(clipped)))

    return [(mark.lesion, box, shape(mark, box)) for mark, box in lesions_of(marked, item)]
