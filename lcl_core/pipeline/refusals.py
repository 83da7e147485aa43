"""Refuses a run whose settings cannot work, or can have no effect, on its data."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from lcl_core.config.loading import load_config, presets
from lcl_core.config.schema import Config, DataSource
from lcl_core.data.records import Dataset, MarkSet
from lcl_core.errors import LclError
from lcl_core.models.decision import Decision
from lcl_core.models.rescaling import on_scale


def require_grades(dataset: Dataset, source: DataSource, advice: str) -> None:
    if not _has_grades(dataset):
        notes = "".join(f" {p}" for p in dataset.problems if p.kind == "not_labels")
        raise LclError(f"{source.path}: found no grades. {advice}{notes}")


def require_adaptable(config: Config) -> None:
    if (grader := config.given_grader) is None:
        return
    if "encoder" in grader.description or "detector" not in grader.description:
        raise LclError(
            f"{grader.path}: has an encoder, and only a grader on lesions alone can be adapted. "
            f"To fit a new head on its encoder: lcl run CONFIG --encoder {grader.path}."
        )
    on_scale(Decision.parse(grader["decision"], str(grader.path)), config.data.scale, grader.path)


def require_detector(config: Config) -> None:
    if config.given_detector:
        return
    if not (config.lesions.path and config.detector):
        raise LclError(
            "This config learns from lesions, and has no way to find lesions. Either\n"
            "  give lesion marks to train a detector:  --lesions PATH\n"
            "  reuse an earlier detector:              --detector DIR\n"
            "  reuse an earlier encoder:               --encoder DIR\n"
            f"  or run a preset that needs no lesions:  {', '.join(_presets_without_lesions())}"
        )
    if config.lesions.self_training and not config.detector.create().self_trains:
        raise LclError(
            f"lesions.self_training: the detector '{config.detector.name}' cannot learn from "
            "eyes that have no marks. Choose one that can, or set it to false."
        )
    if config.lesions.self_training and config.data.scale.referable_from is None:
        raise LclError(
            "lesions.self_training: learns from referable eyes, and the scale does not say "
            "which those are. Give it `referable_from`."
        )


def idle_keys(
    config: Config, main: Dataset, more: Sequence[Dataset], marks: MarkSet | None
) -> dict[str, str]:
    """The keys that this data leaves without effect, each with the reason."""
    given = {photo.split for photo in main.photos if photo.grade is not None}
    idle = {}
    if "test" in given:
        idle["data.test_fraction"] = "the set has a test split of its own"
    if "val" in given and not config.data.folds:
        idle["data.validation_fraction"] = "the set has a validation split of its own"
    eyes = {(p.patient, p.eye) for each in (main, *more) for p in each.photos if p.patient}
    if config.grader.fuse_eyes and not any(e == "left" and (p, "right") in eyes for p, e in eyes):
        idle["grader.fuse_eyes"] = "no patient's two eyes are known"
    if marks:
        held = {"val", "test"} if config.lesions.score_on == "test" else {"val"}
        if held & {each.photo.split for each in marks.photos}:
            idle["lesions.test_fraction"] = "the marks have a held-out split of their own"
        if not any(map(_has_grades, [main, *more])):
            for key in ("healthy", "self_training"):
                if getattr(config.lesions, key):
                    idle[f"lesions.{key}"] = "no photograph has a grade (--labels FILE)"
    return idle


def refuse_idle(runs: Sequence[tuple[Config, dict[str, str]]]) -> None:
    """Each run comes with its `idle_keys`. A key that another run of a sweep uses is no mistake."""
    lines = {
        f"{key}: no effect, because {reason}.": None
        for config, idle in runs
        for key, reason in idle.items()
        if config.was_set(key) and all(key in other for _, other in runs)
    }
    if lines:
        raise LclError("\n".join(lines))


def _has_grades(dataset: Dataset) -> bool:
    return any(photo.grade is not None for photo in dataset.photos)


def _presets_without_lesions() -> Iterator[str]:
    for name in sorted(presets()):
        # A sweep is no preset for a run.
        with suppress(LclError):
            if not load_config(name).finds_lesions:
                yield name
