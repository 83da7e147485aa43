"""A run's `report.html`."""

import shutil
from pathlib import Path
from typing import Any

import yaml

from lcl_core import registry
from lcl_core.config.choices import Choice
from lcl_core.data.audit import summarise
from lcl_core.files import digest, file_digest, replacing, write_text
from lcl_core.models.provenance import versions
from lcl_core.pipeline.results import Tested
from lcl_core.pipeline.stages import Outcome
from lcl_core.report.page import render


def write_run_report(path: Path, outcome: Outcome, tested: Tested, metrics: dict[str, Any]) -> None:
    context = outcome.context
    config, cohort, runtime = context.config, context.cohort, context.runtime
    choices: list[Choice | None] = [config.detector if outcome.detector else None, config.evaluator]
    if config.pretrain:
        choices += [config.pretrain.sampler, *config.pretrain.augmentations, config.pretrain.loss]
    values = {
        "metrics": metrics,
        "note": config.note,
        "pretrained": outcome.baseline != outcome.evaluation,
        "scale": config.data.scale.dump(),
        "left_out": summarise(cohort.left_out),
        "problems": summarise(outcome.problems),
        "config": yaml.safe_dump(config.dump(), sort_keys=False, default_flow_style=None),
        "seed": config.seed,
        "hardware": f"{runtime.world} x {runtime.device.type}, {runtime.precision}",
        "versions": versions(),
        "plugins": {f"{c.kind}/{c.name}": registry.revision(c.kind, c.name) for c in choices if c},
    }

    def build(folder: Path) -> None:
        from lcl_core.report.run_pictures import pictures
        from lcl_core.report.run_plots import plots

        shown = pictures(outcome, tested) | {"plots": plots(outcome, tested, metrics)}
        write_text(folder / "report.html", render("run", **values, **shown))

    source = sorted(file for file in Path(__file__).parent.iterdir() if file.is_file())
    recipe = {
        "stages": digest(list(context.cache.used)),
        "content": digest([values, [str(item.photo.path) for item in tested.items]]),
        "layout": digest([file_digest(file) for file in source]),
    }
    page = context.cache.alone().stage("report", recipe, build)
    with replacing(path) as scratch:
        shutil.copyfile(page.folder / "report.html", scratch)
