"""A run's files that name its photographs, and so stay at the site."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from lcl_core.files import write_csv, write_json, write_text
from lcl_core.pipeline.results import Tested
from lcl_core.pipeline.stages import Outcome

CONFIG, AUDIT, SPLITS, PREDICTIONS = "config.yaml", "audit.json", "splits.csv", "predictions.csv"


def write_tables(folder: Path, outcome: Outcome, tested: Tested | None) -> None:
    config, cohort = outcome.context.config, outcome.context.cohort
    write_text(folder / CONFIG, yaml.safe_dump(config.dump(), sort_keys=False))
    problems = {"problems": outcome.problems, "left_out": cohort.left_out}
    write_json(folder / AUDIT, {key: [asdict(p) for p in each] for key, each in problems.items()})
    labelled = {id(item) for item in outcome.labelled}
    rows = (
        (str(i.photo.path), i.photo.grade, i.photo.split, person, int(id(i) in labelled))
        for i, person in zip(cohort.items, cohort.people.tolist(), strict=True)
    )
    write_csv(folder / SPLITS, ["image", "grade", "split", "group", "label_used"], rows)
    if tested:
        _write_predictions(folder / PREDICTIONS, outcome, tested)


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
