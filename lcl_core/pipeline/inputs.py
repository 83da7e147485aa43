"""Reads a run's label files and marks, and refuses what cannot work, before any work starts."""

from dataclasses import dataclass
from pathlib import Path

from lcl_core.config.schema import Config, DataSource
from lcl_core.data.records import Dataset, MarkSet
from lcl_core.data.scale import Scale
from lcl_core.data.seen import Seen
from lcl_core.data.store import Store
from lcl_core.errors import LclError
from lcl_core.files import require_file
from lcl_core.interfaces.datasets import Source
from lcl_core.models.folder import open_model
from lcl_core.sources.prepared import open_dataset
from lcl_core.sources.recognition import read_marks


@dataclass(frozen=True)
class PhotoSet:
    cohort: str
    dataset: Dataset
    #: Set for a folder that `lcl prepare` wrote.
    store: Store | None


@dataclass(frozen=True)
class Inputs:
    main: PhotoSet
    for_pretraining: list[PhotoSet]
    for_training: list[PhotoSet]
    for_testing: PhotoSet | None
    #: With their cohort. None if this run needs no marks.
    marks: tuple[str, MarkSet] | None
    #: What trained the models that are reused.
    seen: Seen


def pretrains(config: Config) -> bool:
    return config.pretrain is not None and config.reuse.encoder is None


def mines(config: Config) -> bool:
    settings = config.pretrain if pretrains(config) else None
    return bool(settings and (settings.sampler.create().uses_lesions or settings.maps_lesions))


def input_paths(config: Config) -> list[Path]:
    data = config.data
    sources = [data, *data.pretrain, *data.train, *filter(None, [data.test])]
    paths = [*(source.path for source in sources), config.lesions.path, config.lesions.images]
    return [path for path in paths if path]


def read_inputs(config: Config, needs_grades: bool, needs_detector: bool) -> Inputs:
    data = config.data
    if needs_detector:
        _require_detector(config)
    for file in (config.encoder.weights, config.reuse.detector, config.reuse.encoder):
        if file and not file.is_dir():
            require_file(file, megabytes=20_000)
    if data.folds and (data.fold >= data.folds or data.test):
        raise LclError("data.fold must be below data.folds, and data.test must not be given too.")
    main = _read(data, data.scale, "--data PATH")
    if needs_grades:
        advice = "Give a label file (--labels FILE), or stop at the encoder (--until pretrain)."
        _require_grades(main, data, advice)
    for_training = [_read(each, data.scale, "data.train") for each in data.train]
    for photos, source in zip(for_training, data.train, strict=True):
        _require_grades(photos, source, "Give its `labels`, or list it under data.pretrain.")
    seen = Seen.of()
    reused = {"encoder": config.reuse.encoder, "detector": needs_detector and config.reuse.detector}
    for kind, path in reused.items():
        if isinstance(path, Path) and path.is_dir():
            seen |= open_model(path, kind, *["grader"] * (kind == "encoder")).seen()
    return Inputs(
        main,
        [_read(each, data.scale, "data.pretrain") for each in data.pretrain if pretrains(config)],
        for_training,
        _read(data.test, data.scale, "data.test") if data.test else None,
        _read_marks(config, main) if needs_detector and config.lesions.path else None,
        seen,
    )


def _require_grades(photos: PhotoSet, source: DataSource, advice: str) -> None:
    if all(photo.grade is None for photo in photos.dataset.photos):
        notes = "".join(f" {p}" for p in photos.dataset.problems if p.kind == "not_labels")
        raise LclError(f"{source.path}: found no grades. {advice}{notes}")


def _require_detector(config: Config) -> None:
    if config.reuse.detector is None and not (config.lesions.path and config.detector):
        raise LclError(
            "This config learns from lesion patches, and has no way to find lesions. Either\n"
            "  give lesion marks to train a detector:  --lesions PATH\n"
            "  reuse an earlier detector:              --detector DIR\n"
            "  reuse an earlier encoder:               --encoder DIR\n"
            "  or run a preset that needs no lesions:  "
            "imagenet, quick-simclr, simclr-128, simclr-224, supervised"
        )
    if config.lesions.self_training and config.detector and config.reuse.detector is None:
        if not config.detector.create().self_trains:
            raise LclError(
                f"lesions.self_training: the detector '{config.detector.name}' cannot learn from "
                "eyes that have no marks. Choose one that can, or set it to false."
            )
        if config.data.scale.referable_from is None:
            raise LclError(
                "lesions.self_training: learns from referable eyes, and the scale does not say "
                "which those are. Give it `referable_from`."
            )


def _read(source: DataSource, scale: Scale, option: str) -> PhotoSet:
    if source.path is None:
        raise LclError(f"No photographs are named. Give their folder: {option}.")
    found = open_dataset(Source(source.path, source.labels, source.columns, scale), source.reader)
    return PhotoSet(source.cohort or found[0], *found[1:])


def _read_marks(config: Config, main: PhotoSet) -> tuple[str, MarkSet]:
    lesions = config.lesions
    assert lesions.path is not None
    try:
        _, marks = read_marks(Source(lesions.path, images=lesions.images), lesions.reader)
    except LclError as first_error:
        if lesions.images:
            raise
        # Marks that come without photographs are those of the graded set.
        try:
            _, marks = read_marks(Source(lesions.path, images=config.data.path), lesions.reader)
        except LclError:
            raise first_error from None
    return lesions.cohort or main.cohort, marks
