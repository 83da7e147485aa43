"""Commands that classify retinal tissue."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from . import options
from .options import PATH, example
from .printing import print_lines, print_statuses

_extra = click.option("--extra", type=PATH, help="A data set that lends the classes DATA lacks.")


@click.group(epilog=example("lcl tissue fit IDRID --out tissue"))
def tissue() -> None:
    """Classify patches of retinal tissue, with no GPU."""


@tissue.command(epilog=example("lcl tissue fit IDRID --extra DIARETDB1 --out tissue"))
@click.argument("data", type=PATH)
@options.out("A new folder for the model.")
@click.option(
    "--config", default="tuned", show_default=True, help="tuned, paper, encoder or a file."
)
@_extra
@options.settings
def fit(settings: tuple[str, ...], **arguments: Any) -> None:
    """Fit a model on lesion marks, or on a folder of patches for each class."""
    from lcl_core import fit_tissue
    from lcl_core.config.loading import parse_settings

    classifier = fit_tissue(settings=parse_settings(settings), **arguments)
    print_lines([f"Fitted {', '.join(classifier.classes)}: {arguments['out']}"])


@tissue.command(epilog=example("lcl tissue evaluate tissue IDRID --cross DIARETDB1 --out metrics"))
@click.argument("model", type=PATH)
@click.argument("data", type=PATH)
@options.out("A new folder for metrics.json and report.html.")
@_extra
@click.option("--cross", type=PATH, multiple=True, help="Another data set to test on.")
def evaluate(**arguments: Any) -> None:
    """Test a model on the photographs that did not train it."""
    from lcl_core import evaluate_tissue
    from lcl_core.metrics.wording import number

    for name, metrics in evaluate_tissue(**arguments)["sets"].items():
        print_lines([name, *(f"  {note}" for note in metrics["notes"])])
        print_lines(
            f"  {task}: AUC {number(row['auc'])}, frozen {number(row['auc_frozen'])}, "
            f"by mean colour alone {number(row['auc_mean_colour'])}"
            for task, row in metrics["tasks"].items()
        )
    print_lines([f"Report: {arguments['out'] / 'report.html'}"])


@tissue.command("map", epilog=example("lcl tissue map tissue photo.jpg --out maps"))
@options.model_and_photographs
@options.out("A new folder.")
@click.option("--stride", type=click.IntRange(1, 64), default=8, show_default=True)
def map_photographs(model: Path, paths: Sequence[Path], out: Path, stride: int) -> None:
    """Map the classes over whole photographs."""
    from lcl_core import load_tissue, write_tissue_maps

    print_statuses("Mapped", write_tissue_maps(load_tissue(model), paths, out, stride), out)


COMMANDS = (tissue,)
