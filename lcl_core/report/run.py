"""A run's `report.html`. It is made for sharing, so it names no path, file or patient."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from lcl_core import registry
from lcl_core.config.choices import Choice
from lcl_core.data.audit import describe_patients
from lcl_core.files import write_text
from lcl_core.metrics.omissions import omissions
from lcl_core.models.provenance import versions
from lcl_core.pipeline.cache import Stage, StageCache
from lcl_core.pipeline.exhibits import Exhibits
from lcl_core.pipeline.publishing import REPORT
from lcl_core.pipeline.sharing import shareable, tally
from lcl_core.pipeline.stages import Outcome
from lcl_core.report.lesions import outlines
from lcl_core.report.page import embedded, render
from lcl_core.training.runtime import Runtime


@dataclass(frozen=True)
class RunPage(Stage):
    name = "report"
    content: dict[str, Any]
    exhibits: Exhibits
    #: The templates, and the code that draws.
    layout: list[Path]

    def build(self, folder: Path, runtime: Runtime) -> None:
        from lcl_core.report.run_plots import plots

        drawn = plots(self.exhibits, self.content["metrics"], self.content["scale"])
        page = render("run", **self.content, **_pictures(self.exhibits), plots=drawn)
        write_text(folder / REPORT, page)


def draw_run_report(
    outcome: Outcome, exhibits: Exhibits, metrics: dict[str, Any], cache: StageCache
) -> Path:
    context = outcome.context
    config, cohort, runtime = context.config, context.cohort, context.runtime
    choices: list[Choice | None] = [config.detector if outcome.detector else None, config.evaluator]
    if config.pretrain:
        choices += [config.pretrain.sampler, *config.pretrain.augmentations, config.pretrain.loss]
    content = {
        "metrics": metrics,
        "omissions": omissions(metrics),
        "patients": describe_patients(metrics["patients"]),
        "note": config.note,
        "pretrained": outcome.is_pretrained,
        "scale": config.data.scale.dump(),
        "left_out": [problem.message for problem in cohort.left_out],
        "problems": tally(outcome.problems),
        "config": yaml.safe_dump(shareable(config), sort_keys=False, default_flow_style=None),
        "seed": config.seed,
        "hardware": f"{runtime.world} x {runtime.device.type}, {runtime.precision}",
        "versions": versions(),
        "plugins": {f"{c.kind}/{c.name}": registry.revision(c.kind, c.name) for c in choices if c},
    }
    layout = sorted(file for file in Path(__file__).parent.iterdir() if file.is_file())
    return cache.run(RunPage(content, exhibits, layout)).folder / REPORT


def _pictures(exhibits: Exhibits) -> dict[str, Any]:
    detections = [
        {
            "name": f"test photograph {each.number}",
            "image": embedded(each.picture.pixels, 800),
            "truth": outlines(each.truth, each.picture),
            "found": outlines(each.found, each.picture),
        }
        for each in exhibits.detections
    ]
    errors = [
        {
            "name": f"Row {each.number} of predictions.csv",
            "image": embedded(each.pixels, 384),
            "truth": each.truth,
            "grade": each.grade,
        }
        for each in exhibits.mistakes
    ]
    patches = [embedded(np.vstack(list(views))) for views in exhibits.views]
    classes = exhibits.classes
    return {"detections": detections, "classes": classes, "patches": patches, "errors": errors}
