"""Whose grades a run may read, and which of them a detector learns from."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress

import numpy as np

from lcl_core.config.schema import Config
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.selection import ALL_CHOSEN
from lcl_core.data.splits import label_subset
from lcl_core.errors import LclError
from lcl_core.pipeline.cohort import Cohort
from lcl_core.support.seeds import derive

#: Of 20 photographs, some may have turned out to be ungradable.
FEWEST_TO_ADAPT = 10


def choose_labels(config: Config, cohort: Cohort) -> list[PreparedPhoto]:
    """The label budget: no stage reads the grade of another photograph to learn from it."""
    data = config.data
    seed = derive(data.seed, "labels", data.label_draw)
    shared = cohort.graded("train") if data.full_validation else cohort.graded("train", "val")
    if data.label_count and data.label_count > len(shared):
        raise LclError(
            f"{data.path}: data.label_count is {data.label_count:,}, and only {len(shared):,} "
            "graded photographs may train. Lower it, or set it to null to read them all."
        )
    fraction = data.label_count / len(shared) if data.label_count else data.label_fraction
    chosen = label_subset(shared, fraction, seed)
    return chosen + (cohort.graded("val") if data.full_validation else [])


def require_scorable(config: Config, cohort: Cohort, labelled: Sequence[PreparedPhoto]) -> None:
    path = config.data.path
    if len({item.photo.grade for item in labelled}) < 2:
        raise LclError(
            f"{path}: {len(labelled)} labelled photographs are left for training, with fewer "
            "than two different grades. Add labels, or read more (data.label_count, "
            "data.label_fraction)."
        )
    if config.adapts and len(labelled) < FEWEST_TO_ADAPT:
        raise LclError(
            f"{path}: {len(labelled)} labelled photographs are left for training, too few to "
            "adapt a grader. Grade 20 or more; lcl select lists which."
        )
    if not cohort.graded("test") and (config.data.test or not config.adapts):
        if all(item.photo.grade is None for item in compress(cohort.items, ~cohort.chosen)):
            raise LclError(f"{config.data.labels or path}: {ALL_CHOSEN}")
        why = "".join(f" {problem}." for problem in cohort.left_out)
        raise LclError(
            f"{path}: no graded photograph is left for the test.{why} "
            "Add photographs, raise data.test_fraction, or name a test set (data.test). If a "
            "reused model knows other patients by the same ids, name this set (data.cohort)."
        )


def graded_examples(
    config: Config, cohort: Cohort, labelled: Sequence[PreparedPhoto]
) -> tuple[list[PreparedPhoto], list[PreparedPhoto]]:
    """The healthy and the diseased eyes for a detector: each unmarked picture once."""
    lesions, scale = config.lesions, config.data.scale
    pictures, gates = cohort.pictures_of(labelled), cohort.gates
    free = gates.upstream.admits(labelled) & gates.detector.admits(labelled)
    free &= ~np.isin(pictures, cohort.marked_pictures)
    copies = defaultdict(list)
    for row in sorted(np.flatnonzero(free).tolist(), key=lambda row: labelled[row].facts.digest):
        copies[pictures[row]].append(labelled[row].changed(split=None))
    healthy, diseased = [], []
    for same in copies.values():
        # Copies whose grades disagree teach nothing.
        grades = [item.photo.grade for item in same if item.photo.grade is not None]
        if lesions.healthy and max(grades) == min(scale.grades):
            healthy.append(same[0])
        elif (
            lesions.self_training
            and scale.referable_from is not None
            and min(grades) >= scale.referable_from
        ):
            diseased.append(same[0])
    return healthy, diseased
