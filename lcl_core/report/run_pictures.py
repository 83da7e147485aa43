"""The photographs that a run's report shows."""

from itertools import islice
from typing import Any

import numpy as np

from lcl_core.data.items import grades_of
from lcl_core.imaging.picture import Picture
from lcl_core.pipeline.detection import read_detections
from lcl_core.pipeline.results import Tested
from lcl_core.pipeline.stages import Outcome
from lcl_core.report.page import embedded, outlines
from lcl_core.support.seeds import generator
from lcl_core.training.runtime import Runtime
from lcl_core.training.views import ViewMaker, item_reader

_DETECTIONS, _PATCHES, _ERRORS = 3, 12, 8


def pictures(outcome: Outcome, tested: Tested) -> dict[str, Any]:
    return {
        "detections": _detections(outcome),
        "classes": outcome.truth.classes if outcome.truth else [],
        "patches": _patches(outcome),
        "errors": _worst_errors(tested),
    }


def _detections(outcome: Outcome) -> list[dict[str, Any]]:
    """The first marked test photographs, not the best."""
    if not (outcome.detector_test and outcome.truth and outcome.detector):
        return []
    items = [item for item in outcome.context.cohort.marked if item.photo.split == "test"]
    found = read_detections(outcome.detector_test[1], len(items))
    own = outcome.detector.open("detector")["classes"]
    shown = []
    for item, boxes in islice(zip(items, found, strict=True), _DETECTIONS):
        picture = Picture(item.pixels(), item.facts)
        boxes = outcome.truth.relabelled(boxes, own)
        kept = boxes[boxes.scores >= outcome.context.config.mining.threshold]
        shown.append(
            {
                "name": item.photo.path.name,
                "image": embedded(picture.pixels, 800),
                "truth": outlines(outcome.truth.of([item])[0], picture),
                "found": outlines(kept, picture),
            }
        )
    return shown


def _patches(outcome: Outcome) -> list[str]:
    """Each picture is a window as sampled, above the views that pretraining takes of it."""
    settings, pool = outcome.context.config.pretrain, outcome.pool
    if settings is None or pool is None:
        return []
    sampler, rng = settings.sampler.create(), generator(0, "report")
    windows = sampler.windows(pool, rng.permutation(sampler.count(pool))[:_PATCHES], rng)

    def render(augmentations: list[Any]) -> Any:
        maker = ViewMaker(augmentations, 128, Runtime.on("cpu", "fp32"))
        views = maker.render(maker.plan(windows, item_reader(outcome.pool_items), pool.size, rng))
        return (views * 255).round().byte().permute(0, 1, 3, 4, 2).numpy()

    plain, augmented = render([]), render([each.create() for each in settings.augmentations])
    used = augmented[:, :1] if settings.maps_lesions else augmented
    return [embedded(np.vstack([one[0], *views])) for one, views in zip(plain, used, strict=True)]


def _worst_errors(tested: Tested) -> list[dict[str, Any]]:
    truth, predicted = grades_of(tested.items), tested.main.grades
    order = np.lexsort((-abs(tested.main.scores - truth), -abs(predicted - truth)))
    return [
        {
            "name": tested.items[i].photo.path.name,
            "image": embedded(tested.items[i].pixels(), 384),
            "truth": truth[i],
            "grade": predicted[i],
        }
        for i in order[:_ERRORS]
        if predicted[i] != truth[i]
    ]
