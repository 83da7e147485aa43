"""Whose patient ids are comparable, when a run has several sets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from lcl_core import registry
from lcl_core.data.items import PreparedPhoto
from lcl_core.errors import LclError


@dataclass(frozen=True)
class Namespace:
    cohort: str
    #: Whether the user named the cohort.
    is_named: bool
    #: Whether its reader knows a format and not a data set, so that it may hold anybody's patients.
    is_general: bool

    @classmethod
    def of(cls, cohort: str | None, reader: str) -> Self:
        try:
            is_general = registry.load("datasets", reader).general
        except LclError:
            # A prepared folder opens without the plugin that first read it.
            is_general = True
        return cls(cohort or reader, cohort is not None, is_general)

    def may_be(self, other: "Namespace") -> bool:
        """In doubt, equal ids are one person. Naming either cohort ends the doubt."""
        return (self.is_general or other.is_general) and not (self.is_named or other.is_named)


def aliases(
    items: Sequence[PreparedPhoto], namespaces: Sequence[Namespace]
) -> list[tuple[int, PreparedPhoto]]:
    """Each photograph's row, with the photograph as one of another cohort that it may belong to."""
    distinct = {*namespaces}
    others = {
        own: sorted({each.cohort for each in distinct if own.may_be(each)} - {own.cohort})
        for own in distinct
    }
    return [
        (row, replace(item, cohort=cohort))
        for row, (item, own) in enumerate(zip(items, namespaces, strict=True))
        for cohort in others[own]
    ]
