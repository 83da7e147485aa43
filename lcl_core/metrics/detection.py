"""COCO's average precision, with every box counted."""

import io
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.records import Boxes

THRESHOLDS = (0.3, 0.5, 0.6, 0.7, 0.8, 0.9)


def coco_annotations(per_image: Sequence[Boxes], scored: bool = True) -> Iterator[dict[str, Any]]:
    """Images, categories and annotations are all numbered from 1."""
    number = 0
    for image, boxes in enumerate(per_image, start=1):
        columns = (boxes.xyxy.tolist(), boxes.labels.tolist(), boxes.scores.tolist())
        for (left, top, right, bottom), label, score in zip(*columns, strict=True):
            number += 1
            box = [round(value, 2) for value in (left, top, right - left, bottom - top)]
            yield {
                "id": number,
                "image_id": image,
                "category_id": label + 1,
                "bbox": box,
                "area": round(box[2] * box[3], 2),
                "iscrowd": 0,
            } | ({"score": round(score, 6)} if scored else {})


def average_precision(
    truth: Sequence[Boxes], found: Sequence[Boxes], classes: Sequence[str]
) -> dict[str, Any]:
    """`ap50` and `ap50_95`, overall and by class. A class with no true box has None for both."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def as_coco(per_image: Sequence[Boxes]) -> COCO:
        coco = COCO()
        coco.dataset = {
            "images": [{"id": number + 1} for number in range(len(per_image))],
            "categories": [{"id": number + 1} for number in range(len(classes))],
            "annotations": list(coco_annotations(per_image)),
        }
        coco.createIndex()
        return coco

    with redirect_stdout(io.StringIO()):
        evaluation = COCOeval(as_coco(truth), as_coco(found), "bbox")
        evaluation.params.maxDets = [max(1, *(len(boxes) for boxes in found))]
        evaluation.params.areaRng, evaluation.params.areaRngLbl = [[0, np.inf]], ["all"]
        evaluation.evaluate()
        evaluation.accumulate()
    # (IoU thresholds, recall levels, classes)
    precision = evaluation.eval["precision"][..., 0, 0]
    counts = np.bincount(np.concatenate([each.labels for each in truth]), minlength=len(classes))

    def summary(which: Any) -> dict[str, float | None]:
        chosen = precision[..., which][..., counts[which] > 0]
        if not chosen.size:
            return {"ap50": None, "ap50_95": None}
        return {"ap50": float(chosen[0].mean()), "ap50_95": float(chosen.mean())}

    by_class = {
        name: summary([label])
        | {
            "boxes": int(counts[label]),
            "precision_by_recall": precision[0, :, label].round(4).tolist(),
        }
        for label, name in enumerate(classes)
    }
    return summary(slice(None)) | {
        "images": len(truth),
        "classes": by_class,
        "on_lesion": on_lesion(truth, found),
    }


def on_lesion(truth: Sequence[Boxes], found: Sequence[Boxes]) -> list[dict[str, Any]]:
    """At each threshold, how many boxes there are, and the share that touch a lesion of any class.

    That is what matters to a patch, which is far larger than the box.
    """
    touching = np.concatenate([_touches(f.xyxy, t.xyxy) for t, f in zip(truth, found, strict=True)])
    scores = np.concatenate([each.scores for each in found])
    kept = {threshold: touching[scores >= np.float32(threshold)] for threshold in THRESHOLDS}
    return [
        {
            "threshold": threshold,
            "boxes": len(own),
            "precision": float(own.mean()) if len(own) else None,
        }
        for threshold, own in kept.items()
    ]


def _touches(boxes: NDArray[np.float32], others: NDArray[np.float32]) -> NDArray[np.bool_]:
    overlap = (boxes[:, None, :2] < others[:, 2:]) & (boxes[:, None, 2:] > others[:, :2])
    return np.asarray(np.any(overlap.all(axis=2), axis=1))
