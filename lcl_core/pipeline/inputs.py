"""Reads a run's label files and marks, before any work starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from lcl_core.config.schema import Config, DataSource
from lcl_core.data.records import Dataset, MarkSet, Problem
from lcl_core.data.scale import Scale
from lcl_core.data.seen import Seen
from lcl_core.data.selection import ENOUGH, patients_of, survey
from lcl_core.data.store import Store
from lcl_core.errors import LclError
from lcl_core.files import require_file
from lcl_core.inference.detector import open_detector
from lcl_core.interfaces.datasets import Source
from lcl_core.models.folder import open_model
from lcl_core.pipeline.ancestry import ancestry
from lcl_core.pipeline.lesion_names import lesion_names, refuse_unknown_lesions
from lcl_core.pipeline.namespaces import Namespace
from lcl_core.pipeline.refusals import (
    idle_keys,
    refuse_idle,
    require_adaptable,
    require_detector,
    require_grades,
)
from lcl_core.pretraining.start import starts
from lcl_core.sources.marks import read_marks_beside
from lcl_core.sources.prepared import open_dataset


@dataclass(frozen=True)
class PhotoSet:
    namespace: Namespace
    dataset: Dataset
    #: Set for a folder that `lcl prepare` wrote.
    store: Store | None
    #: Those that are outside a fair sample of the set, and read for their patients' grades.
    oversampled: frozenset[Path] = frozenset()


@dataclass(frozen=True)
class MarkedSet:
    namespace: Namespace
    marks: MarkSet


@dataclass(frozen=True)
class Inputs:
    main: PhotoSet
    for_pretraining: list[PhotoSet]
    for_training: list[PhotoSet]
    for_testing: PhotoSet | None
    #: None if this run needs no marks.
    marked: MarkedSet | None
    #: What trained the models from elsewhere that the grader builds on, and that the detector does.
    seen: Seen
    seen_by_detector: Seen
    #: Keys that have no effect on this data, each with the reason.
    idle: dict[str, str]
    #: None if this run has no detector.
    lesion_names: set[str] | None


def input_paths(config: Config) -> list[Path]:
    data = config.data
    sources = [data, *data.pretrain, *data.train, *filter(None, [data.test])]
    paths = [*(source.path for source in sources), config.lesions.path, config.lesions.images]
    return [path for path in paths if path]


def read_inputs(config: Config, needs_grades: bool, needs_detector: bool) -> Inputs:
    data = config.data
    require_adaptable(config)
    if needs_detector:
        require_detector(config)
    if data.folds and (data.fold >= data.folds or data.test):
        raise LclError("data.fold must be below data.folds, and data.test must not be given too.")
    # Wherever the run stops, so that its splits are those of the whole run.
    by_detector = _seen_by_detector(config) if needs_detector or config.finds_lesions else Seen.of()
    main = _read(data, data.scale, "--data PATH")
    if needs_grades:
        advice = "Give a label file (--labels FILE), or stop at the encoder (--until pretrain)."
        if config.adapts:
            advice = "Give a label file (--labels FILE), such as lcl select's, filled in."
        require_grades(main.dataset, data, advice)
    for_training = [_read(each, data.scale, "data.train") for each in data.train]
    for photos, source in zip(for_training, data.train, strict=True):
        require_grades(photos.dataset, source, "Give its `labels`, or list it under data.pretrain.")
    for_testing = _read(data.test, data.scale, "data.test") if data.test else None
    if for_testing and data.test and needs_grades:
        require_grades(for_testing.dataset, data.test, "Give its label file (data.test.labels).")
    marked = _read_marks(config, main) if needs_detector and config.lesions.path else None
    graded, marks = [each.dataset for each in for_training], marked.marks if marked else None
    if config.adapts:
        main, for_training = _surveyed(main), [_surveyed(each) for each in for_training]
        for_testing = for_testing and _surveyed(for_testing)
    return Inputs(
        main,
        [_read(each, data.scale, "data.pretrain") for each in data.pretrain if config.pretrains],
        for_training,
        for_testing,
        marked,
        _seen_by_encoder(config) | by_detector,
        by_detector,
        idle_keys(config, main.dataset, graded, marks),
        lesion_names(config, marks) if needs_detector else None,
    )


def refuse_without_effect(runs: Sequence[tuple[Config, Inputs]]) -> None:
    """The settings that have no effect on the data of any of these runs."""
    refuse_idle([(config, inputs.idle) for config, inputs in runs])
    refuse_unknown_lesions([(config, inputs.lesion_names) for config, inputs in runs])


def _seen_by_detector(config: Config) -> Seen:
    if (path := config.given_detector) is None:
        return ancestry(config.detector)
    if path.is_dir():
        return open_detector(path).seen()
    require_file(path, megabytes=20_000)
    return ancestry(path)


def _seen_by_encoder(config: Config) -> Seen:
    plugins = ancestry([config.evaluator, config.pretrain if config.pretrains else None])
    if not config.embeds:
        return plugins
    if (path := config.reuse.encoder) and path.is_dir():
        return plugins | open_model(path, "encoder", "grader").seen()
    return plugins | ancestry(starts(config))


def _read(source: DataSource, scale: Scale, option: str) -> PhotoSet:
    if source.path is None:
        raise LclError(f"No photographs are named. Give their folder: {option}.")
    found = open_dataset(Source(source.path, source.labels, source.columns, scale), source.reader)
    return PhotoSet(Namespace.of(source.cohort, found[0]), *found[1:])


def _surveyed(photos: PhotoSet) -> PhotoSet:
    """Graded patients, and a sample of a large folder, so that not all of it goes to disk again."""
    listed = photos.dataset.photos
    typical, people = survey(listed), patients_of(listed)
    kept = typical | np.isin(people, people[[photo.grade is not None for photo in listed]])
    if photos.store or kept.all():
        return photos
    what = f"photographs with no grade are not read, as {ENOUGH:,} show what the site's are like"
    note = Problem("not_needed", f"{(~kept).sum():,} {what}", [])
    dataset = Dataset([*compress(listed, kept)], [*photos.dataset.problems, note])
    oversampled = frozenset(photo.path for photo in compress(listed, kept & ~typical))
    return replace(photos, dataset=dataset, oversampled=oversampled)


def _read_marks(config: Config, main: PhotoSet) -> MarkedSet:
    lesions = config.lesions
    assert lesions.path is not None
    source = Source(lesions.path, images=lesions.images)
    marks = read_marks_beside(source, config.data.path, lesions.reader)
    is_named = lesions.cohort is not None
    return MarkedSet(Namespace(lesions.cohort or main.namespace.cohort, is_named, True), marks)
