"""Masks that hold several classes in one file, as indices, grey levels or colours."""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.label_maps import MaskClass
from lcl_core.data.mask_colours import FAINT, MOST_CLASSES, Colour, Mask, open_mask
from lcl_core.data.masks import Layer, foreground
from lcl_core.errors import LclError

_WHITE = (255, 255, 255)
#: Among numbered classes, 255 says "do not use"; Pascal VOC's palette shows it as the second.
_VOID = (_WHITE, (224, 224, 192))


class MappedMasks:
    """Masks whose classes a label map names."""

    def __init__(self, classes: Sequence[MaskClass], file: Path) -> None:
        self.classes, self.file = classes, file

    def layers(self, path: Path) -> Iterator[Layer]:
        mask = open_mask(path)
        lesions = [each for each in self.classes if not (each.is_background or each.is_void)]
        by_colour = {each.colour: each for each in self.classes if each.colour}
        by_number = {each.number: each for each in self.classes}
        colours = [tuple(colour) for colour in mask.colours.tolist()]
        found = [by_colour.get(colour) for colour in colours]
        if None in found:
            numbers = _numbers(mask)
            indexed = [by_number.get(number) if number >= 0 else None for number in numbers]
            found = min(found, indexed, key=lambda each: each.count(None))
        if len(lesions) == 1 and (mask.is_soft or found == [None]):
            yield Layer(lesions[0].name, foreground(mask))
        elif mask.is_soft and None in found:
            yield from self._soft_layers(mask, path)
        else:
            for kind, (colour, named) in enumerate(zip(colours, found, strict=True)):
                if named is None and (colour not in _VOID or colours == [_WHITE]):
                    raise self._unlisted(path, colour)
                if named is None or not named.is_background:
                    region = mask.where(mask.kinds == kind)
                    certain = named is not None and not named.is_void
                    yield Layer(named.name if named else "void", region, certain)

    def _soft_layers(self, mask: Mask, path: Path) -> Iterator[Layer]:
        paints = {
            each.colour or (each.number or 0,) * 3: each
            for each in self.classes
            if not each.is_background
        }
        if unlisted := mask.paints([*paints]):
            raise self._unlisted(path, unlisted[0])
        painted = mask.painted([*paints])
        for place, named in enumerate(paints.values()):
            yield Layer(named.name, mask.where(painted == place), not named.is_void)

    def _unlisted(self, path: Path, colour: Colour) -> LclError:
        what = f"level {colour[0]}" if len({*colour}) == 1 else f"colour {colour}"
        return LclError(f"{path}: has the {what}, which {self.file} does not list. Add it there.")


class UnmappedMasks:
    """Masks with no label map. One colour among them all is `name`; several are a class each."""

    def __init__(self, paths: Sequence[Path], name: str) -> None:
        self.paths, self.name = paths, name
        self._lock = threading.Lock()
        self._paints: list[Colour] | None = None

    def layers(self, path: Path) -> Iterator[Layer]:
        with self._lock:
            if self._paints is None:
                self._paints = self._survey()
        mask, paints = open_mask(path), self._paints
        colours = [tuple(colour) for colour in mask.colours.tolist()]
        if mask.is_soft and len(paints) > 1:
            painted = mask.painted(paints)
            for place, paint in enumerate(paints):
                yield Layer(_name(paint), mask.where(painted == place))
        elif mask.is_soft or (len(paints) < 2 and len(colours) < 2):
            yield Layer(self.name, foreground(mask), colours != [_VOID[1]])
        else:
            for kind, colour in enumerate(colours):
                name = _name(colour) if len(paints) > 1 else self.name
                yield Layer(name, mask.where(mask.kinds == kind), colour in paints)

    def _survey(self) -> list[Colour]:
        """A class's name must not depend on which others one file happens to hold."""
        paints: list[Colour] = []
        soft = []
        for path in self.paths:
            if (mask := open_mask(path)).is_soft:
                soft.append(path)
            else:
                paints += sorted({*map(tuple, mask.colours.tolist())} - {*paints})
                _refuse_too_many(paints, path)
        others = [paint for paint in paints if paint not in _VOID]
        is_numbered = bool(others) and all(max(paint) <= FAINT for paint in others)
        paints = [p for p in paints if p != _VOID[1] and not (is_numbered and p == _WHITE)]
        # Small regions show their colour badly, so the largest go first.
        for path in sorted(soft, key=lambda each: -each.stat().st_size):
            paints += open_mask(path).paints(paints)
            _refuse_too_many(paints, path)
        return paints


def _numbers(mask: Mask) -> list[int]:
    """What each colour would be as a class's number; -1 for one that is only a colour."""
    if mask.indices is not None:
        return mask.indices.tolist()
    highest: NDArray[np.int64] = mask.colours.max(axis=1)
    return np.where(
        (mask.colours.min(axis=1) == highest) | (highest <= FAINT), highest, -1
    ).tolist()


def _name(colour: Colour) -> str:
    return f"class_{colour[0]}" if len({*colour}) == 1 else f"colour_{bytes(colour).hex()}"


def _refuse_too_many(paints: Sequence[Colour], path: Path) -> None:
    if len(paints) > MOST_CLASSES:
        raise LclError(
            f"{path}: these masks have over {MOST_CLASSES} colours. If all are one kind of "
            "lesion, put them into a folder of its name; otherwise add a labelmap.txt."
        )
