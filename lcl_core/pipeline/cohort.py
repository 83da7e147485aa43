"""The photographs of a run, each in its final role."""

from collections.abc import Sequence
from dataclasses import dataclass

from lcl_core.data.gate import Gate
from lcl_core.data.groups import Groups, same
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import Photo, Problem, Split
from lcl_core.data.splits import Mask


@dataclass(frozen=True)
class Gates:
    #: Guards the graded test set from whatever reads grades for the grader.
    grader: Gate
    #: The same for the detector and the encoder, which `data.pretrain_on_folds` lets see a fold.
    upstream: Gate
    #: Guards the marked test set from the detector.
    detector: Gate


@dataclass(frozen=True)
class Cohort:
    #: The photographs in use, each with its final split, who they show, and which are copies.
    items: list[PreparedPhoto]
    people: Groups
    pictures: Groups
    #: Marked photographs: `train` ones may train a detector, and `test` ones may score it.
    marked: list[PreparedPhoto]
    marked_pictures: Groups
    gates: Gates
    #: Photographs that were kept from training or testing, each with the reason.
    left_out: list[Problem]
    problems: list[Problem]
    #: Of the sets that are tested on.
    unusable: list[Photo]
    test_is_drawn: bool
    #: Test photographs that were left out because they trained a reused model.
    stale: list[PreparedPhoto]
    #: The same, because `lcl select` chose them or their patients.
    unfair: list[PreparedPhoto]
    #: Those whose picture is marked or trained a reused model, where its patient may be unknown.
    recognised: list[PreparedPhoto]
    #: For each of `items`: whether it could be tested on, had it not been needed to train.
    testable: Mask
    #: Whether `lcl select` chose it, and whether it is only read for its patient's grades.
    chosen: Mask
    oversampled: Mask

    def split(self, *splits: Split) -> list[PreparedPhoto]:
        return [item for item in self.items if item.photo.split in splits]

    def graded(self, *splits: Split) -> list[PreparedPhoto]:
        return [item for item in self.split(*splits) if item.photo.grade is not None]

    def marked_for(self, split: Split) -> list[PreparedPhoto]:
        return [item for item in self.marked if item.photo.split == split]

    def people_of(self, items: Sequence[PreparedPhoto]) -> Groups:
        """Numbered among `items` alone, so other photographs do not change the numbers."""
        return same(self.people[self._rows(items)].tolist())

    def pictures_of(self, items: Sequence[PreparedPhoto]) -> Groups:
        """Numbered like `marked_pictures`."""
        return self.pictures[self._rows(items)]

    def _rows(self, items: Sequence[PreparedPhoto]) -> list[int]:
        rows = {id(item): row for row, item in enumerate(self.items)}
        return [rows[id(item)] for item in items]
