"""Decides what each photograph may be used for, so that nothing trains on a test set."""

from collections.abc import Sequence

import numpy as np

from lcl_core.config.schema import Config
from lcl_core.data.audit import find_repeats
from lcl_core.data.gate import Gate
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import SPLITS, Problem, counted
from lcl_core.data.seen import Seen
from lcl_core.data.selection import are_chosen
from lcl_core.data.splits import TEST, TRAIN, Mask, given_splits, highest_in_group
from lcl_core.pipeline.cache import StageCache
from lcl_core.pipeline.cohort import Cohort, Gates
from lcl_core.pipeline.gathering import Gathered
from lcl_core.pipeline.splitting import graded_splitting, marked_splits

_REASONS = {
    "leak": "kept from the grader, as copies or patients of a held-out split",
    "held_out": "kept from training, as a set in data.train holds them or their patients out",
    "seen_by_model": "kept from the test, as they trained a reused model",
    "chosen": "kept from the test, as lcl select chose them or their patients",
    "detector_leak": "kept from the detector, as copies or patients of a test set",
    "seen_by_detector": "kept from the detector's test, as they trained it",
}


def assign_roles(
    config: Config,
    gathered: Gathered,
    seen: Seen,
    seen_by_detector: Seen,
    scores_detector: bool,
    cache: StageCache,
) -> Cohort:
    """`seen` is what trained all the models from elsewhere. Every mask covers all photographs."""
    items, people, data = gathered.items, gathered.people(), config.data
    drawn, added, marked = (
        _mask(len(items), each) for each in (gathered.drawn, gathered.added, gathered.marked)
    )

    def anyone(mask: Mask) -> Mask:
        return np.isin(people, people[mask])

    known_pictures = seen.covers_pictures(items)
    known = anyone(known_pictures | gathered.patients_in(seen))
    chosen = are_chosen([item.photo for item in items], gathered.problems) & ~marked
    untestable = known | anyone(chosen)
    given, splits = given_splits(items), np.full(len(items), TRAIN)
    # Drawn among these photographs alone, so that arms with and without marks share them.
    own_people = gathered.people(gathered.drawn.stop)
    splitting = graded_splitting(config, items[gathered.drawn], own_people, untestable[drawn])
    splits[drawn] = splitting.values(cache)
    test_is_drawn = bool(((splits == TEST) & (given != TEST)).any())
    if config.adapts:
        # An ungraded fellow goes with its test eye, since the grader will blend the two.
        ungraded = np.array([item.photo.grade is None for item in items], bool)
        splits[drawn & ungraded & anyone(splits == TEST)] = TEST
    # Cross-validation leaves the given test set untouched.
    spared = drawn & (given == TEST) & bool(data.folds)
    held_elsewhere, held = added & (given != TRAIN), splits == TEST
    held_out = ~marked & anyone(held_elsewhere) & ~held
    leaks = ~marked & (splits < highest_in_group(splits, people)) & ~held_out
    stale = held & known & ~spared
    tested = held & ~untestable & ~spared
    grader = upstream = Gate.around(items, people, tested, held | held_elsewhere)
    if data.folds and data.pretrain_on_folds:
        upstream = Gate.around(items, people, tested & False, spared | held_elsewhere)

    splits[marked], spared[marked] = marked_splits(
        config, items[gathered.marked], people[marked], scores_detector
    )
    marked_held = marked & (splits == TEST)
    trained_it = seen_by_detector.covers_pictures(items) | gathered.patients_in(seen_by_detector)
    marked_stale = marked_held & anyone(trained_it) & ~spared
    detector = Gate.around(items, people, marked_held & ~marked_stale & ~spared, marked_held)
    # Where a detector only recalls its marks, the marked photographs join pretraining.
    would_train = marked & ~marked_held & (config.given_detector is None or not scores_detector)
    marked_leaks = would_train & ~(upstream.admits(items) & detector.admits(items))

    reasons = {"leak": leaks, "held_out": held_out, "seen_by_model": stale}
    reasons["chosen"] = held & untestable & ~known & ~spared
    reasons |= {"detector_leak": marked_leaks, "seen_by_detector": marked_stale}
    kept = ~np.any([spared, *reasons.values()], axis=0)
    own, theirs = (
        [items[i].changed(split=SPLITS[splits[i]]) for i in np.flatnonzero(mask).tolist()]
        for mask in (kept & ~marked, kept & marked)
    )
    pictures = gathered.pictures
    repeats = find_repeats(_among(items, ~marked), pictures[~marked])
    return Cohort(
        items=own,
        people=people[kept & ~marked],
        pictures=pictures[kept & ~marked],
        marked=theirs,
        marked_pictures=pictures[marked],
        gates=Gates(grader, upstream, detector),
        left_out=_left_out(items, reasons),
        problems=[*gathered.problems, *repeats],
        unusable=gathered.unusable,
        test_is_drawn=test_is_drawn,
        stale=_among(items, stale),
        unfair=_among(items, reasons["chosen"]),
        recognised=_among(items, known_pictures | np.isin(pictures, pictures[marked])),
        testable=(drawn & ~untestable)[kept & ~marked],
        chosen=chosen[kept & ~marked],
        oversampled=np.array([item.photo.path in gathered.oversampled for item in own], bool),
    )


def _mask(count: int, rows: slice) -> Mask:
    mask = np.zeros(count, bool)
    mask[rows] = True
    return mask


def _among(items: Sequence[PreparedPhoto], mask: Mask) -> list[PreparedPhoto]:
    return [items[i] for i in np.flatnonzero(mask).tolist()]


def _left_out(items: Sequence[PreparedPhoto], reasons: dict[str, Mask]) -> list[Problem]:
    files = {kind: [i.photo.path for i in _among(items, mask)] for kind, mask in reasons.items()}
    return [problem for kind in files for problem in counted(kind, _REASONS[kind], files[kind])]
