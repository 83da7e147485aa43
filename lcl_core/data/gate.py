"""The leak gate: a metric's test pictures and patients train nothing upstream of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lcl_core.data.groups import Groups
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.seen import Seen
from lcl_core.data.splits import Mask
from lcl_core.errors import LclError, examples


@dataclass(frozen=True)
class Gate:
    #: The photographs on which the metric is measured.
    tested: Sequence[PreparedPhoto]
    #: The files that were checked and show nobody who is held out. All others are barred.
    cleared: frozenset[str]
    patients: frozenset[str]

    @classmethod
    def around(
        cls,
        items: Sequence[PreparedPhoto],
        people: Groups,
        tested: Mask,
        spared: Mask | None = None,
    ) -> Self:
        """`items` are all that might train. The `spared` are held out too, though not tested."""
        held = np.isin(people, people[tested if spared is None else tested | spared]).tolist()
        rows = list(zip(items, held, strict=True))
        barred = {item.facts.digest for item, is_held in rows if is_held}
        return cls(
            [items[i] for i in np.flatnonzero(tested).tolist()],
            frozenset({item.facts.digest for item in items} - barred),
            frozenset(key for item, is_held in rows if is_held for key in item.patient_keys),
        )

    def admits(self, items: Sequence[PreparedPhoto]) -> Mask:
        return np.array(
            [i.facts.digest in self.cleared and not i.patient_keys & self.patients for i in items],
            bool,
        )

    def require(self, what: str, items: Sequence[PreparedPhoto], ancestors: Seen) -> None:
        """Refuses to train `what` on `items`, or from models that were trained on `ancestors`."""
        leaks = [items[i] for i in np.flatnonzero(~self.admits(items)).tolist()]
        leaks += [self.tested[i] for i in np.flatnonzero(ancestors.covers(self.tested)).tolist()]
        if leaks:
            raise LclError(
                f"The {what} would learn from pictures or patients of a test set: "
                f"{examples([item.photo.path for item in leaks])}. Remove these photographs."
            )
