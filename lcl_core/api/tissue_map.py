"""`lcl tissue map`: class maps over whole photographs."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from lcl_core.data.given import PhotoInputs, folders_among, name_photographs
from lcl_core.errors import LclError
from lcl_core.files import StrPath, replacing, write_csv
from lcl_core.imaging.picture import Picture
from lcl_core.imaging.stream import pictures
from lcl_core.report.palette import annotate, class_colour
from lcl_core.support.outputs import claimed, require_outside
from lcl_core.support.result_files import ResultFile
from lcl_core.tissue.classifier import TissueClassifier
from lcl_core.tissue.config import BACKGROUND


def write_tissue_maps(
    classifier: TissueClassifier, photographs: PhotoInputs, out: StrPath, stride: int = 8
) -> list[tuple[str, str]]:
    """A picture and an `.npz` for each photograph, listed in `maps.csv`. Returns their statuses."""
    named, out, rows = name_photographs(photographs), Path(out), []
    require_outside(out, folders_among(photographs))
    listing = ResultFile(out / "maps.csv", b"image,status,files")
    with claimed(out, "maps"):
        listing.require_unchanged()
        prepared = pictures([each.source for each in named], classifier.preprocessing, "Mapping")
        for number, (each, picture) in enumerate(zip(named, prepared, strict=True), start=1):
            if not isinstance(picture, Picture):
                rows.append((each.name, picture.status, ""))
                continue
            maps, stem = classifier.map(picture, stride), each.file_stem(number)
            centres = np.arange(len(maps), dtype=np.float32) * stride + stride // 2 + 0.5
            x, y = picture.facts.crop.to_original(np.tile(centres[:, None], 4))[:, :2].T
            with replacing(out / f"{stem}.npz") as scratch, scratch.open("wb") as file:
                np.savez(file, probabilities=maps, classes=classifier.classes, x=x, y=y)
            with replacing(out / f"{stem}.jpg") as scratch:
                _drawn(picture, maps, classifier.classes, stride).save(scratch, "JPEG", quality=90)
            rows.append((each.name, "ok", stem))
        if listing.path.exists() and all(row[1] != "ok" for row in rows):
            statuses = ", ".join(sorted({row[1] for row in rows}))
            raise LclError(f"No photograph is usable ({statuses}), so {listing.path} is kept.")
        with listing.writing():
            write_csv(listing.path, ["image", "status", "files"], rows)
    return [row[:2] for row in rows]


def _drawn(
    picture: Picture, maps: NDArray[np.float32], classes: list[str], stride: int
) -> Image.Image:
    """The photograph beside its most probable classes."""
    photograph = Image.fromarray(picture.pixels)
    colours = np.array([ImageColor.getrgb(class_colour(n)) for n in range(len(classes))], np.uint8)
    best = maps.argmax(axis=2)
    opacity = maps.max(axis=2) ** 2 * (np.array(classes) != BACKGROUND)[best] * 200
    cells = Image.fromarray(np.dstack([colours[best], opacity.astype(np.uint8)]))
    layer = cells.resize((len(maps) * stride,) * 2, Image.Resampling.BILINEAR)
    sheet = Image.new("RGB", (2 * photograph.width, photograph.height))
    sheet.paste(photograph)
    sheet.paste(photograph, (photograph.width, 0))
    sheet.paste(layer, (photograph.width, 0), layer)
    annotate(sheet, {name: class_colour(n) for n, name in enumerate(classes) if name != BACKGROUND})
    return sheet
