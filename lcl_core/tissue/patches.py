"""Labelled patches, and sharing them out evenly between photographs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from heapq import nsmallest

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.seen import Seen
from lcl_core.interfaces.tissue_models import Patches


@dataclass(frozen=True)
class PatchSet:
    pixels: Patches
    #: Each patch's class, and a name for its photograph.
    classes: NDArray[np.str_]
    photographs: NDArray[np.str_]
    seen: Seen = field(default_factory=Seen.of)
    #: Where the labels came from, and what was left out.
    notes: tuple[str, ...] = ()

    @property
    def counts(self) -> dict[str, int]:
        names, counts = np.unique(self.classes, return_counts=True)
        return dict(zip(names.tolist(), counts.tolist(), strict=True))

    def __add__(self, other: "PatchSet") -> "PatchSet":
        return PatchSet(
            np.concatenate([self.pixels, other.pixels]),
            np.concatenate([self.classes, other.classes]),
            np.concatenate([self.photographs, other.photographs]),
            self.seen | other.seen,
            tuple(dict.fromkeys(self.notes + other.notes)),
        )


def take_turns(
    offers: Iterable[tuple[str, Mapping[str, Patches]]],
    per_class: int,
    side: int,
    rng: np.random.Generator,
) -> PatchSet:
    """Up to `per_class` patches of each class: every photograph's first, then its second..."""
    kept: dict[str, list[tuple[float, str, Patches]]] = {}
    for photograph, by_class in offers:
        for name, patches in by_class.items():
            offered = [
                (turn + rng.random(), photograph, p.copy()) for turn, p in enumerate(patches)
            ]
            kept[name] = nsmallest(
                per_class, kept.get(name, []) + offered, key=lambda each: each[0]
            )
    rows = [
        (patch, name, photograph) for name in sorted(kept) for _, photograph, patch in kept[name]
    ]
    return PatchSet(
        np.array([row[0] for row in rows], np.uint8).reshape(-1, side, side, 3),
        np.array([row[1] for row in rows], np.str_),
        np.array([row[2] for row in rows], np.str_),
    )
