"""The photographs of a run, each in its final role."""

from collections.abc import Sequence
from dataclasses import dataclass

from lcl_core.data.groups import Groups, same
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import Problem, Split


@dataclass(frozen=True)
class Cohort:
    #: The photographs in use, each with its final split, and who they show.
    items: list[PreparedPhoto]
    people: Groups
    #: Marked photographs: `train` ones may train a detector, and `test` ones may score it.
    marked: list[PreparedPhoto]
    #: Photographs that were kept from training or testing, each with the reason.
    left_out: list[Problem]
    problems: list[Problem]
    #: The picture that each of `items` shows, by its `id`, if a detector may learn from its grade:
    #: it is not marked itself, and shows nobody on whom the detector is tested.
    free_for_detector: dict[int, int]

    def split(self, *splits: Split) -> list[PreparedPhoto]:
        return [item for item in self.items if item.photo.split in splits]

    def graded(self, *splits: Split) -> list[PreparedPhoto]:
        return [item for item in self.split(*splits) if item.photo.grade is not None]

    def people_of(self, items: Sequence[PreparedPhoto]) -> Groups:
        """Numbered among `items` alone, so other photographs do not change the numbers."""
        person = {
            id(item): each for item, each in zip(self.items, self.people.tolist(), strict=True)
        }
        return same(person[id(item)] for item in items)
