"""Puts a run's results where users look for them."""

import shutil
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from lcl_core.files import replacing, write_csv, write_json, write_text
from lcl_core.models.card import CARD, model_card
from lcl_core.models.folder import DESCRIPTION, FILES, open_model
from lcl_core.models.provenance import versions
from lcl_core.pipeline.context import ModelRef
from lcl_core.pipeline.results import Tested
from lcl_core.pipeline.stages import Outcome
from lcl_core.support.formats import write_stamped

METRICS, PREDICTIONS, REPORT = "metrics.json", "predictions.csv", "report.html"


def publish(
    out: Path, outcome: Outcome, tested: Tested | None, metrics: dict[str, Any], models: bool
) -> None:
    """Results of an earlier config give way. Its stages stay, so running it again restores them."""
    config, cohort = outcome.context.config, outcome.context.cohort
    for name in (METRICS, PREDICTIONS, REPORT):
        (out / name).unlink(missing_ok=True)
    if models:
        found = {"detector": outcome.detector, "encoder": outcome.encoder, "grader": outcome.grader}
        reused = {path.resolve() for path in (config.reuse.detector, config.reuse.encoder) if path}
        for kind, model in found.items():
            if not reused & {out.resolve(), (out / kind).resolve()} or kind == "grader":
                _publish_model(model, out / kind, metrics)
    write_text(out / "config.yaml", yaml.safe_dump(config.dump(), sort_keys=False))
    problems = {"problems": outcome.problems, "left_out": cohort.left_out}
    write_json(
        out / "audit.json", {key: [asdict(p) for p in each] for key, each in problems.items()}
    )
    labelled = {id(item) for item in outcome.labelled}
    rows = (
        (str(i.photo.path), i.photo.grade, i.photo.split, person, int(id(i) in labelled))
        for i, person in zip(cohort.items, cohort.people.tolist(), strict=True)
    )
    write_csv(out / "splits.csv", ["image", "grade", "split", "group", "label_used"], rows)
    if tested:
        _write_predictions(out / PREDICTIONS, outcome, tested)
    stages = {"stages": list(outcome.context.cache.used), "versions": versions()}
    write_stamped(out / "run.json", "run", stages)
    write_stamped(out / METRICS, "metrics", metrics)


def _publish_model(model: ModelRef | None, target: Path, metrics: dict[str, Any]) -> None:
    if model is None:
        for name in (CARD, *FILES):
            (target / name).unlink(missing_ok=True)
        with suppress(OSError):
            target.rmdir()
        return
    source = model.open(target.name, "grader")
    files = [target / name for name in FILES]
    if not all(map(Path.exists, files)) or (
        (target / DESCRIPTION).read_bytes() != (source.path / DESCRIPTION).read_bytes()
    ):
        for file in files:
            with replacing(file) as scratch:
                shutil.copyfile(source.path / file.name, scratch)
    write_text(target / CARD, model_card(open_model(target, source.kind), metrics))


def _write_predictions(path: Path, outcome: Outcome, tested: Tested) -> None:
    columns: dict[str, list[Any]] = {
        "image": [str(item.photo.path) for item in tested.items],
        "grade": tested.main.grades.tolist(),
        "score": [round(score, 4) for score in tested.main.scores.tolist()],
        "true_grade": [item.photo.grade for item in tested.items],
        "group": outcome.context.cohort.people_of(tested.items).tolist(),
    }
    if tested.baseline:
        columns["baseline_grade"] = tested.baseline.grades.tolist()
    write_csv(path, list(columns), zip(*columns.values(), strict=True))
