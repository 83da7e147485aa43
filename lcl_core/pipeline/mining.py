"""Chooses which stored detections become lesion patches."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from lcl_core.config.schema import Mining
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import Boxes, Dataset
from lcl_core.data.seen import Seen
from lcl_core.interfaces.samplers import Pool
from lcl_core.metrics.detection import THRESHOLDS
from lcl_core.pipeline.context import Context
from lcl_core.pipeline.inputs import PhotoSet
from lcl_core.pipeline.preparation import prepare_items


def mine(
    items: Sequence[PreparedPhoto], detections: Iterable[Boxes] | None, config: Mining, size: int
) -> tuple[Pool, list[dict[str, Any]]]:
    """The pool to sample from, and how many photographs and lesions each threshold would keep."""
    thresholds = np.array(sorted({*THRESHOLDS, config.threshold}), np.float32)
    images, lesions = np.zeros((2, len(thresholds)), int)
    kept = [Boxes.certain([])]
    for item, found in zip(items, detections or (), strict=detections is not None):
        xyxy = item.facts.crop.to_prepared(found.xyxy).clip(0, size)
        sides = (xyxy[:, 2:] - xyxy[:, :2]).max(axis=1)
        clear = ((xyxy >= config.border) & (xyxy <= size - config.border)).all(axis=1)
        allowed = clear & (sides <= (config.max_side or size))
        counts = (found.scores[allowed, None] >= thresholds).sum(axis=0)
        images += counts > 0
        lesions += counts
        kept.append(found.moved(xyxy)[allowed & (found.scores >= np.float32(config.threshold))])
    pool = Pool(
        size=size,
        retinas=np.array([item.facts.crop.target for item in items], np.float32).reshape(-1, 4),
        lesions=np.concatenate([each.xyxy for each in kept]),
        lesion_photos=np.repeat(np.arange(len(kept) - 1), [len(each) for each in kept[1:]] or 0),
        lesion_classes=np.concatenate([each.labels for each in kept]),
        lesion_scores=np.concatenate([each.scores for each in kept]),
    )
    table = [
        {"threshold": round(threshold, 6), "images": i, "lesions": n}
        for threshold, i, n in zip(
            thresholds.tolist(), images.tolist(), lesions.tolist(), strict=True
        )
    ]
    return pool, table


def pool_items(context: Context, with_marked: bool) -> list[PreparedPhoto]:
    """In order of contents, so that pretraining does not depend on names or on the splits' draw."""
    items = context.cohort.split("train", "val")
    if context.config.data.folds and context.config.data.pretrain_on_folds:
        items += context.cohort.split("test")
    if with_marked:
        new = ~Seen.of(items).covers_pictures(context.cohort.marked)
        photos = [
            item.photo for item, is_new in zip(context.cohort.marked, new, strict=True) if is_new
        ]
        if photos:
            extra = PhotoSet(context.cohort.marked[0].cohort, Dataset(photos), None)
            items += prepare_items(extra, context.config.preprocessing, context.cache)[0]
    return sorted(items, key=lambda item: item.facts.digest)
