"""`lcl detect`: applies a detector to photographs."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from lcl_core.data.coco_ids import read_coco_ids
from lcl_core.data.file_kinds import require_format
from lcl_core.data.findings import Findings
from lcl_core.data.given import PhotoInputs, folders_among, name_photographs
from lcl_core.data.records import Boxes
from lcl_core.data.regions import LESION
from lcl_core.errors import LclError, examples
from lcl_core.files import StrPath, replacing
from lcl_core.imaging.decode import BadPhoto
from lcl_core.inference.detector import LesionDetector
from lcl_core.metrics.detection import coco_annotations
from lcl_core.report.lesions import overlay
from lcl_core.support.outputs import claimed, require_outside
from lcl_core.support.progress import log
from lcl_core.support.result_files import ResultFile, unusable


def detections_file(path: Path) -> ResultFile:
    require_format(path, ".json")
    lists = (b'[{"image_id"', b"[]\n")
    return ResultFile(path, b'{"info": {"description": "LCL detections"', weak_signatures=lists)


def detect(
    detector: LesionDetector,
    photographs: PhotoInputs,
    threshold: float | None = None,
    overlays: StrPath | None = None,
    masks: StrPath | None = None,
) -> dict[str, Any]:
    """COCO JSON in original pixels. Every photograph is in `images`, with a `status`.

    Without a `threshold` every box is returned, and `overlays` and `masks` show those from 0.5.
    """
    named = name_photographs(photographs)
    if masks and not detector.outlines:
        raise LclError("--masks: this detector gives only boxes. Train one that outlines lesions.")
    folders = {
        kind: Path(each) for kind, each in (("overlays", overlays), ("masks", masks)) if each
    }
    least, images, found = LESION if threshold is None else threshold, [], []
    with ExitStack() as stack:
        for purpose, folder in folders.items():
            require_outside(folder, folders_among(photographs))
            stack.enter_context(claimed(folder, purpose))
        searched = detector.search([each.source for each in named])
        for number, (each, result) in enumerate(zip(named, searched, strict=True), start=1):
            entry: dict[str, Any] = {"id": number, "file_name": each.name}
            images.append(entry)
            if isinstance(result, BadPhoto):
                entry |= {"status": result.status, "note": str(result)}
                found.append(Boxes.certain([]))
                continue
            (picture, findings), stem = result, each.file_stem(number)
            boxes, facts = findings.boxes, picture.facts
            found.append(boxes[boxes.scores >= (threshold or 0)])
            entry |= {"width": facts.width, "height": facts.height, "status": "ok"}
            if overlays:
                drawn = overlay(detector.shown(findings, least), picture, detector.classes)
                with replacing(folders["overlays"] / f"{stem}.jpg") as scratch:
                    drawn.save(scratch, "JPEG", quality=90)
            if masks:
                entry["masks"] = _write_masks(folders["masks"], stem, findings, detector, least)
    return {
        "info": {"description": "LCL detections", "note": "Research software; not a diagnosis."},
        "categories": [{"id": n, "name": name} for n, name in enumerate(detector.classes, start=1)],
        "images": images,
        "annotations": list(coco_annotations(found)),
    }


def coco_results(
    detector: LesionDetector,
    photographs: PhotoInputs,
    coco: StrPath,
    threshold: float | None = None,
    categories: Mapping[str, str] | None = None,
) -> list[dict[str, Any]]:
    """What pycocotools' `loadRes` takes, with the ids of the annotation file `coco`.

    Classes go by their names, or by `categories`, which has a category's name for a class's.
    """
    named = name_photographs(photographs)
    ids = read_coco_ids(Path(coco), named, detector.classes, categories or {})
    found = detect(detector, ids.named, threshold)
    if bad := unusable([(each["file_name"], each["status"]) for each in found["images"]]):
        log.warning("Not searched, so their lesions will count as missed: %s", examples(bad))
    return ids.results(found)


def _write_masks(
    folder: Path, stem: str, findings: Findings, detector: LesionDetector, least: float
) -> dict[str, str]:
    """Each class's file, from `folder`."""
    files = {}
    for label, name in enumerate(detector.classes):
        # A class's name is users' text. Its number keeps apart those that differ only in signs.
        files[name] = f"{label + 1}-{re.sub(r'[^0-9A-Za-z]+', '_', name)[:50]}/{stem}.png"
        with replacing(folder / files[name]) as scratch:
            findings.mask(label, least).save(scratch, "PNG")
    return files
