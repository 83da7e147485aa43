"""The ids that a user's COCO file gives to photographs and classes, for a file of results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, NonNegativeFloat, ValidationError

from lcl_core.data.given import NamedPhoto
from lcl_core.data.lookup import NameIndex
from lcl_core.data.scale import plain
from lcl_core.errors import LclError, examples, printable, suggest
from lcl_core.files import read_json
from lcl_core.support.progress import log


class _Image(BaseModel):
    id: int | float | str
    file_name: str
    width: NonNegativeFloat | None = None
    height: NonNegativeFloat | None = None


class _Category(BaseModel):
    id: int | float | str
    name: str


class _File(BaseModel):
    images: list[_Image]
    categories: list[_Category]


@dataclass(frozen=True)
class CocoIds:
    path: Path
    #: The given photographs that the file lists, each with its entry there.
    named: list[NamedPhoto]
    images: list[_Image]
    #: By the detector's class, counted from 1.
    categories: dict[int, Any]

    def results(self, found: Mapping[str, Any]) -> list[dict[str, Any]]:
        """`found` is what `detect` gave for `named`."""
        scales = [self._scale(*pair) for pair in zip(self.images, found["images"], strict=True)]
        results = [
            {
                "image_id": self.images[(place := box["image_id"] - 1)].id,
                "category_id": self.categories[box["category_id"]],
                "bbox": [round(v * scales[place][n % 2], 2) for n, v in enumerate(box["bbox"])],
                "score": box["score"],
            }
            for box in found["annotations"]
            if box["category_id"] in self.categories
        ]
        if not results:
            log.warning("No lesion was found, and pycocotools cannot load an empty list.")
        return results

    def _scale(self, image: _Image, ours: Mapping[str, Any]) -> tuple[float, float]:
        """The file's marks may have been drawn on a resized copy."""
        if not (image.width and image.height and "width" in ours):
            return 1, 1
        across, down = image.width / ours["width"], image.height / ours["height"]
        if abs(across / down - 1) > 0.02:
            raise LclError(
                f"{self.path}: {image.file_name} has {image.width:g}x{image.height:g} pixels, and "
                f"the upright photograph {ours['width']}x{ours['height']}. Give the pictures that "
                "were marked."
            )
        return across, down


def read_coco_ids(
    path: Path, named: Sequence[NamedPhoto], classes: Sequence[str], chosen: Mapping[str, str]
) -> CocoIds:
    """`chosen` has the category's name for classes that the file calls otherwise."""
    try:
        file = _File.model_validate(read_json(path))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "its top level"
        raise LclError(f"{path}: not a COCO annotation file ({where}: {first['msg']}).") from error
    if len({image.id for image in file.images}) < len(file.images):
        raise LclError(f"{path}: two images have one id. Give each its own.")
    pairs = _photographs(path, file.images, named)
    categories = _categories(path, file.categories, classes, chosen)
    return CocoIds(path, [named[n] for n, _ in pairs], [image for _, image in pairs], categories)


def _photographs(
    path: Path, images: Sequence[_Image], named: Sequence[NamedPhoto]
) -> list[tuple[int, _Image]]:
    places = {each.name: place for place, each in enumerate(named)}
    index = NameIndex(
        (
            each.source.absolute().as_posix() if isinstance(each.source, Path) else each.name,
            each.name,
        )
        for each in named
    ).for_table([image.file_name for image in images])
    found = [(index.one(image.file_name, str(path)), image) for image in images]
    if not (pairs := [(places[name], image) for name, image in found if name]):
        listed = examples([image.file_name for image in images]) or "none"
        raise LclError(f"{path}: lists none of the given photographs. Its images are: {listed}.")
    absent = [image.file_name for name, image in found if not name]
    _warn(path, "images that were not given, whose lesions will count as missed", absent)
    unlisted = sorted(places.keys() - {name for name, _ in found})
    _warn(path, "photographs that it does not list are left out", unlisted)
    return pairs


def _categories(
    path: Path, categories: Sequence[_Category], classes: Sequence[str], chosen: Mapping[str, str]
) -> dict[int, Any]:
    names = [each.name for each in categories]
    for own, theirs in chosen.items():
        for name, valid in ((own, classes), (theirs, names)):
            if _spelling(name) not in map(_spelling, valid):
                raise LclError(f"--category: there is no '{name}'. {suggest(name, valid)}")
    wanted = {_spelling(own): theirs for own, theirs in chosen.items()}
    ids = {}
    for number, own in enumerate(classes, start=1):
        name = wanted.get(_spelling(own), own)
        alike = [each for each in categories if _spelling(each.name) == _spelling(name)]
        alike = [each for each in alike if each.name == name] or alike
        if len(alike) > 1:
            raise LclError(f"{path}: several categories are called '{name}'. Rename all but one.")
        if alike:
            ids[number] = alike[0].id
    if not ids:
        raise LclError(
            f"{path}: none of its categories ({examples(names, 8)}) is a class of the detector "
            f"({examples(classes, 8)}). Pair them with --category CLASS=CATEGORY."
        )
    unpaired = [own for number, own in enumerate(classes, start=1) if number not in ids]
    _warn(path, "classes with no category are left out (see --category)", unpaired)
    return ids


def _spelling(name: str) -> str:
    """`Hemorrhages` is `haemorrhage`."""
    return plain(name).replace("ae", "e").removesuffix("s")


def _warn(path: Path, what: str, names: Sequence[str]) -> None:
    if names:
        log.warning("%s", printable(f"{path}: {what}: {examples(names)}"))
