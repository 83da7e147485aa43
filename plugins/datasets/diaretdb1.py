"""DiaretDB1 v2.1 (Kauppi et al. 2007)."""

import math
from collections import defaultdict
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from lcl_core.data.listing import child, find_photos
from lcl_core.data.masks import components
from lcl_core.data.records import Dataset, Mark, MarkedPhoto, MarkSet, Photo, Split, counted
from lcl_core.errors import LclError
from lcl_core.files import read_text
from lcl_core.imaging.picture import Facts
from lcl_core.interfaces.datasets import DatasetReader, Source

from .marks import read_xml

_SPLITS: tuple[Split, ...] = ("train", "test")
_LESIONS = {
    "Red_small_dots": "microaneurysm",
    "Haemorrhages": "haemorrhage",
    "Hard_exudates": "hard_exudate",
    "Soft_exudates": "soft_exudate",
    "Neovascularisation": "neovascularisation",
    "IRMA": "irma",
}
_LEAST_EXPERTS = 2


class Diaretdb1(DatasetReader):
    """DiaretDB1. It has no grades. A lesion is a region that two or more experts marked."""

    def read(self, source: Source) -> Dataset | None:
        marks = self.read_marks(source)
        return Dataset([each.photo for each in marks.photos], marks.problems) if marks else None

    def read_marks(self, source: Source) -> MarkSet | None:
        root = child(source.path, "ddb1_v02_01") or source.path
        listed: dict[Path, MarkedPhoto] = {}
        for split in _SPLITS:
            listing = child(root, rf"ddb1_.*_{split}_plain\.txt")
            for line in read_text(listing, megabytes=1).splitlines() if listing else []:
                if paths := [root / name for name in line.split()]:
                    photo, experts = Photo(paths[0], split=split), paths[1:]
                    listed[photo.path] = MarkedPhoto(photo, experts, partial(_agreed, experts))
        if not listed:
            return None
        there = find_photos(root)
        return MarkSet(
            [listed[path] for path in there if path in listed],
            counted(
                "missing_photograph", "listed photographs are missing", sorted({*listed} - {*there})
            )
            + counted("unlabelled", "photographs are in no list", sorted({*there} - {*listed})),
        )


def _agreed(experts: list[Path], facts: Facts) -> list[Mark]:
    votes: dict[str, NDArray[np.uint8]] = {}
    points: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for path in experts:
        for lesion, mask in _regions(path, (facts.width, facts.height), points).items():
            votes[lesion] = votes.get(lesion, 0) + np.asarray(mask)
    marks = []
    for lesion, count in votes.items():
        marks += [Mark(lesion, box, certain=False) for box, _ in components(count > 0)]
        for box, shape in components(count >= min(_LEAST_EXPERTS, len(experts))):
            left, top, right, bottom = box
            boxed = [(x, y) for x, y in points[lesion] if left <= x < right and top <= y < bottom]
            own = [(x, y) for x, y in boxed if shape[y - top, x - left]]
            diffuse = lesion == "neovascularisation"
            marks.append(Mark(lesion, box, shape, None if diffuse else own, diffuse))
    return marks


def _regions(
    path: Path, size: tuple[int, int], points: dict[str, list[tuple[int, int]]]
) -> dict[str, Image.Image]:
    """One expert's mask of each lesion. Adds the points that they were sure of to `points`."""
    masks: dict[str, Image.Image] = {}
    for marking in read_xml(path).iter("marking"):
        if lesion := _LESIONS.get(marking.findtext("markingtype", "").strip()):
            if lesion not in masks:
                masks[lesion] = Image.new("L", size)
            try:
                ImageDraw.Draw(masks[lesion]).polygon(_outline(marking[0]), fill=1)
                point = marking.findtext("representativepoint/coords2d")
                if point and marking.findtext("confidencelevel") == "High":
                    x, y = (round(float(number)) for number in point.split(","))
                    points[lesion].append((x, y))
            except (ValueError, TypeError, IndexError) as error:
                raise LclError(f"{path}: a region cannot be read ({error}).") from error
    return masks


def _outline(region: Element) -> list[tuple[float, float]]:
    # The first point is the centroid, for polygons too.
    (x, y), *vertices = (
        [float(number) for number in (point.text or "").split(",")]
        for point in region.iter("coords2d")
    )
    if region.tag == "polygonregion":
        return [(vertex[0], vertex[1]) for vertex in vertices]
    radii = [float(radius.text or "") for radius in region.iter("radius")]
    turn = math.radians(-float(region.findtext("angle", "0")))
    around = np.linspace(0, 2 * math.pi, 64, endpoint=False)
    points = (radii[0] * np.cos(around) + 1j * radii[-1] * np.sin(around)) * np.exp(1j * turn)
    return [(x + point.real, y + point.imag) for point in points]
