"""Which of a photograph's marks count as lesions."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import Mark, MarkedPhoto
from lcl_core.data.scale import plain
from lcl_core.errors import LclError, suggest
from lcl_core.imaging.picture import Picture, Preprocessing, try_picture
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


def names_among(
    marked: Sequence[MarkedPhoto], wanted: Iterable[str], known: Iterable[str] = ()
) -> set[str]:
    """`known` and the marks' classes. Reading stops once all that are `wanted` have been met."""
    names, sought = set(known), {*map(plain, wanted)}
    for each in marked:
        if sought <= {*map(plain, names)}:
            break
        if isinstance(picture := try_picture(each.photo.path, Preprocessing(size=64)), Picture):
            names |= {mark.lesion for mark in each.read(picture.facts)}
    return names


def refuse_unknown_names(given: Mapping[str, Iterable[str]], known: Collection[str]) -> None:
    """`given` has the names of classes under each key of a config."""
    spellings = {*map(plain, known)}
    lines = {
        f"{key}: there is no class '{name}'. {suggest(name, sorted(known))}": None
        for key, names in given.items()
        for name in names
        if plain(name) not in spellings
    }
    if lines:
        raise LclError("\n".join(lines))
