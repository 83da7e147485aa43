"""The stage that reads lesion marks into boxes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lcl_core.config.schema import Config
from lcl_core.data.items import PreparedPhoto, contents
from lcl_core.data.records import Boxes, Dataset, MarkedPhoto, MarkSet, Problem
from lcl_core.data.scale import plain
from lcl_core.errors import LclError
from lcl_core.files import digest, read_json, signature, write_json
from lcl_core.interfaces.detectors import Detector
from lcl_core.pipeline.cache import StageCache
from lcl_core.pipeline.inputs import Inputs, PhotoSet
from lcl_core.pipeline.preparation import NotPrepared, prepare_items
from lcl_core.pipeline.shapes import Shape, decode_shape, encode_shape, within
from lcl_core.support.parallel import ahead
from lcl_core.support.progress import tracked

#: A lesion's name, its box, and its encoded shape.
_Row = tuple[str, tuple[float, ...], str | None]


@dataclass(frozen=True)
class Truth:
    classes: list[str]
    #: By photograph, in pixels of the original.
    boxes: dict[Path, Boxes]
    #: For each of those boxes, encoded.
    shapes: dict[Path, list[str | None]]
    problems: list[Problem]

    def shapes_of(self, item: PreparedPhoto) -> list[Shape | None]:
        return [decode_shape(each) if each else None for each in self.shapes[item.photo.path]]

    def of(self, items: Sequence[PreparedPhoto]) -> list[Boxes]:
        return [self.boxes[item.photo.path] for item in items]

    def relabelled(self, found: Boxes, classes: Sequence[str]) -> Boxes:
        """Those of a detector's boxes whose class is marked too, with the marks' labels."""
        known = {plain(name): label for label, name in enumerate(self.classes)}
        labels = np.array([known.get(plain(name), -1) for name in classes])[found.labels]
        return Boxes(found.xyxy, labels, found.scores)[labels >= 0]

    def contents(self, items: Sequence[PreparedPhoto]) -> str:
        """Stands for these photographs and their marks in a stage's key."""
        marks = [[each.xyxy.tolist(), each.labels.tolist()] for each in self.of(items)]
        shapes = [self.shapes[item.photo.path] for item in items]
        return digest([contents(items), self.classes, marks, shapes])


def _read_truth(
    marks: MarkSet, items: Sequence[PreparedPhoto], ignore: Sequence[str], cache: StageCache
) -> Truth:
    by_path = {each.photo.path: each for each in marks.photos}
    wanted = [(by_path[item.photo.path], item) for item in items]

    def build(folder: Path) -> None:
        rows = tracked(ahead(lambda pair: _read(*pair), wanted), "Reading marks", len(wanted))
        write_json(folder / "marks.json", list(rows), indent=None)

    files = [file for marked, _ in wanted for file in marked.files]
    artifact = cache.stage(
        "marks", {"photographs": contents(items), "files": signature(files), "shapes": True}, build
    )
    if not artifact.exists:
        raise NotPrepared
    per_photo = read_json(artifact.folder / "marks.json")
    spellings: dict[str, str] = {}
    for name in sorted({row[0] for rows in per_photo for row in rows}):
        spellings.setdefault(name.casefold(), name)
    ignored = {plain(name) for name in ignore}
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
    """Clipped to the photograph, and a box that is given twice counts once."""
    limits = np.array([item.facts.width, item.facts.height] * 2)
    rows: dict[object, _Row] = {}
    for mark in (each for each in marked.read(item.facts) if each.certain):
        box = np.array(mark.box, float)
        if (box[2:] < box[:2]).any() or (box[:2] > limits[:2]).any() or (box[2:] < 0).any():
            raise LclError(
                f"{marked.files[0]}: the box {box.tolist()} is inside out, or outside "
                f"{item.photo.path.name} ({limits[0]}x{limits[1]})."
            )
        clipped = box.clip(0, limits)
        shape = None if mark.shape is None else encode_shape(within(mark.shape, box, clipped))
        edges = tuple(clipped.tolist())
        rows.setdefault((mark.lesion, edges), (mark.lesion, edges, shape))
    return list(rows.values())


def prepare_marks(
    config: Config, inputs: Inputs, plugin: Detector | None, stages: StageCache
) -> tuple[list[PreparedPhoto], list[Problem], Truth | None]:
    if inputs.marks is None:
        return [], [], None
    cohort, marks = inputs.marks
    preprocessing = plugin.preprocessing if plugin else config.preprocessing
    photos = PhotoSet(cohort, Dataset([each.photo for each in marks.photos], marks.problems), None)
    items, problems = prepare_items(photos, preprocessing, stages)
    truth = _read_truth(marks, items, config.lesions.ignore, stages)
    return items, problems + truth.problems, truth
