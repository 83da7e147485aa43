"""Which of a photograph's marks count as lesions."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import Mark, MarkedPhoto
from lcl_core.errors import LclError
from lcl_core.support.parallel import ahead
from lcl_core.support.progress import tracked

Box = tuple[float, ...]


def lesions_of(marked: MarkedPhoto, item: PreparedPhoto) -> list[tuple[Mark, Box]]:
    """Each certain mark with its box clipped to the photograph. A repeated box counts once."""
    limits = np.array([item.facts.width, item.facts.height] * 2)
    found: dict[tuple[str, Box], Mark] = {}
    for mark in (each for each in marked.read(item.facts) if each.certain):
        box = np.array(mark.box, float)
        if (box[2:] < box[:2]).any() or (box[:2] > limits[:2]).any() or (box[2:] < 0).any():
            raise LclError(
                f"{marked.files[0]}: the box {box.tolist()} is inside out, or outside "
                f"{item.photo.path.name} ({limits[0]}x{limits[1]})."
            )
        found.setdefault((mark.lesion, tuple(box.clip(0, limits).tolist())), mark)
    return [(mark, box) for (_, box), mark in found.items()]


def class_spellings(names: Iterable[str]) -> dict[str, str]:
    """One spelling for each class, by its case-folded name."""
    spellings: dict[str, str] = {}
    for name in sorted(set(names)):
        spellings.setdefault(name.casefold(), name)
    return spellings


def count_lesions(marked: Sequence[tuple[MarkedPhoto, PreparedPhoto]]) -> dict[str, int]:
    """Of each class, as a detector would be given them."""
    read = tracked(ahead(lambda pair: lesions_of(*pair), marked), "Reading marks", len(marked))
    names = [
        mark.lesion
        for lesions in read
        for mark, (left, top, right, bottom) in lesions
        if right > left and bottom > top
    ]
    counts = Counter(name.casefold() for name in names)
    return {name: counts[folded] for folded, name in class_spellings(names).items()}
