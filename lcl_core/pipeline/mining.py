"""Chooses which stored detections become lesion patches."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from lcl_core.config.schema import Mining
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import Boxes
from lcl_core.data.scale import plain
from lcl_core.data.seen import Seen
from lcl_core.errors import LclError
from lcl_core.interfaces.samplers import Pool
from lcl_core.metrics.detection import THRESHOLDS
from lcl_core.pipeline.context import Context
from lcl_core.pipeline.detection import Detections
from lcl_core.pipeline.inputs import Inputs
from lcl_core.pipeline.preparation import prepare_again


@dataclass(frozen=True)
class Lesions:
    detections: Detections
    mining: Mining
    #: Classes that draw no patch.
    ignore: list[str]


def mine(
    items: Sequence[PreparedPhoto], found: Lesions | None, size: int
) -> tuple[Pool, list[dict[str, Any]] | None]:
    """The pool to sample from, and how many photographs and lesions each threshold would keep."""
    retinas = np.array([item.facts.crop.target for item in items], np.float32).reshape(-1, 4)
    if found is None:
        return Pool(size, retinas), None
    config = found.mining
    thresholds = np.array(sorted({*THRESHOLDS, config.threshold}), np.float32)
    images, lesions = np.zeros((2, len(thresholds)), int)
    ignored, classes = {*map(plain, found.ignore)}, found.detections.classes
    wanted = np.array([plain(name) not in ignored for name in classes])
    kept, kept_shapes = [Boxes.certain([])], []
    for item, (boxes, shapes) in zip(items, found.detections.with_shapes(), strict=True):
        xyxy = item.facts.crop.to_prepared(boxes.xyxy).clip(0, size)
        sides = (xyxy[:, 2:] - xyxy[:, :2]).max(axis=1)
        clear = ((xyxy >= config.border) & (xyxy <= size - config.border)).all(axis=1)
        allowed = wanted[boxes.labels] & clear & (sides <= (config.max_side or size))
        counts = (boxes.scores[allowed, None] >= thresholds).sum(axis=0)
        images += counts > 0
        lesions += counts
        mined = allowed & (boxes.scores >= np.float32(config.threshold))
        kept.append(boxes.moved(xyxy)[mined])
        kept_shapes.append(shapes[mined])
    pool = Pool(
        size=size,
        retinas=retinas,
        lesions=np.concatenate([each.xyxy for each in kept]),
        lesion_photos=np.repeat(np.arange(len(kept) - 1), [len(each) for each in kept[1:]] or 0),
        lesion_classes=np.concatenate([each.labels for each in kept]),
        lesion_scores=np.concatenate([each.scores for each in kept]),
        lesion_shapes=np.concatenate(kept_shapes) if kept_shapes else None,
    )
    table = [
        {"threshold": round(threshold, 6), "images": i, "lesions": n}
        for threshold, i, n in zip(
            thresholds.tolist(), images.tolist(), lesions.tolist(), strict=True
        )
    ]
    return pool, table


def pool_items(context: Context, inputs: Inputs, with_marked: bool) -> list[PreparedPhoto]:
    """With no grades or splits, and in order of contents, so pretraining depends on neither."""
    cohort = context.cohort
    items = list(compress(cohort.items, cohort.gates.upstream.admits(cohort.items)))
    if context.config.pretrain and context.config.pretrain.pool == "extra":
        if context.config.pretrains and not inputs.for_pretraining:
            raise LclError("pretrain.pool: is extra, and no photographs are named (data.pretrain).")
        extra = {photo.path for each in inputs.for_pretraining for photo in each.dataset.photos}
        items = [item for item in items if item.photo.path in extra]
    if with_marked:
        new = list(compress(cohort.marked, ~Seen.of(items).covers_pictures(cohort.marked)))
        items += prepare_again(new, context.config.preprocessing, context.cache)
    blind = (item.changed(grade=None, split=None) for item in items)
    return sorted(blind, key=lambda item: (item.facts.digest, sorted(item.patient_keys)))
