"""`lcl detect`: applies a detector to photographs."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from lcl_core.data.given import NamedPhoto, PhotoInputs, folders_among, name_photographs
from lcl_core.data.records import Boxes
from lcl_core.files import StrPath, replacing
from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.picture import Picture
from lcl_core.imaging.stream import pictures
from lcl_core.inference.detector import LesionDetector, StoredDetector
from lcl_core.metrics.detection import coco_annotations
from lcl_core.report.palette import annotate, class_colour
from lcl_core.support.outputs import claimed, require_outside
from lcl_core.training.runtime import Runtime

SIGNATURE = b'{"info": {"description": "LCL detections"'

_LEAST_SCORE_DRAWN = 0.5


def load_detector(path: StrPath, device: str = "auto", precision: str = "auto") -> LesionDetector:
    """From a detector's folder, a run's folder, or a checkpoint that a plugin knows."""
    return LesionDetector(StoredDetector.open(Path(path)), Runtime.on(device, precision))


def detect(
    detector: LesionDetector,
    photographs: PhotoInputs,
    threshold: float | None = None,
    overlays: StrPath | None = None,
) -> dict[str, Any]:
    """COCO JSON in original pixels. Every photograph is in `images`, with a `status`.

    Without a `threshold` every box is returned, and `overlays` draws those from 0.5.
    """
    named = name_photographs(photographs)
    folder = Path(overlays) if overlays else None
    if folder:
        require_outside(folder, folders_among(photographs))
    images, found = [], []
    with claimed(folder, "overlays") if folder else nullcontext():
        for number, (each, picture, boxes) in enumerate(_search(detector, named), start=1):
            entry: dict[str, Any] = {"id": number, "file_name": each.name}
            found.append(boxes[boxes.scores >= (threshold or 0)])
            if isinstance(picture, BadPhoto):
                images.append(entry | {"status": picture.status, "note": str(picture)})
                continue
            facts = picture.facts
            images.append(entry | {"width": facts.width, "height": facts.height, "status": "ok"})
            if folder:
                least = _LEAST_SCORE_DRAWN if threshold is None else threshold
                target = folder / f"{each.file_stem(number)}.jpg"
                with replacing(target) as scratch:
                    _overlay(picture, boxes[boxes.scores >= least], detector.classes).save(
                        scratch, "JPEG", quality=90
                    )
    return {
        "info": {"description": "LCL detections", "note": "Research software; not a diagnosis."},
        "categories": [{"id": n, "name": name} for n, name in enumerate(detector.classes, start=1)],
        "images": images,
        "annotations": list(coco_annotations(found)),
    }


def _search(
    detector: LesionDetector, named: list[NamedPhoto]
) -> Iterator[tuple[NamedPhoto, Picture | BadPhoto, Boxes]]:
    prepared = pictures([each.source for each in named], detector.preprocessing, "Detecting")
    for each, picture in zip(named, prepared, strict=True):
        yield (
            each,
            picture,
            detector.find(picture) if isinstance(picture, Picture) else Boxes.certain([]),
        )


def _overlay(picture: Picture, boxes: Boxes, classes: list[str]) -> Image.Image:
    image = Image.fromarray(picture.pixels)
    draw = ImageDraw.Draw(image)
    for box, label in zip(picture.facts.crop.to_prepared(boxes.xyxy), boxes.labels, strict=True):
        draw.rectangle(np.add(box, (-2, -2, 2, 2)).tolist(), outline=class_colour(label))
    annotate(image, {name: class_colour(label) for label, name in enumerate(classes)})
    return image
