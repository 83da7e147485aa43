"""Commands that fit a grader to a site, or measure it there."""

from pathlib import Path
from typing import Any

import click

import lcl_core

from . import options
from .options import PATH, example
from .printing import grading_lines, print_json, print_lines


@click.command(epilog=example("lcl select builtin photos -n 40 --out to-grade.csv"))
@click.argument("model", type=PATH)
@click.argument("path", type=PATH)
@click.option("-n", type=click.IntRange(1), default=40, show_default=True, help="How many.")
@click.option("--out", type=PATH, default="to-grade.csv", show_default=True, help="A CSV file.")
@click.option("--labels", type=PATH, help="Grades so far. They are kept in the new table.")
@options.label_format
@options.reader
@click.option("--seed", type=int, default=0, show_default=True)
@options.hardware
def select(**arguments: Any) -> None:
    """List the photographs that are most worth grading, as a table for lcl run adapt."""
    names = lcl_core.select(**arguments)
    print_lines(
        [
            f"Chose {len(names):,} photographs: {arguments['out']}",
            "Fill in the column grade, keep the column chosen_by, and give the table to "
            "lcl run adapt --labels.",
        ]
    )


@click.command(epilog=example("lcl evaluate builtin --data IDRID --split test"))
@click.argument("model", type=PATH)
@click.option("--data", type=PATH, required=True, help="The photographs, in any known layout.")
@click.option("--out", type=PATH, default="evaluation", show_default=True, help="A folder.")
@options.labels
@options.label_format
@options.reader
@click.option("--cohort", help="Names the set, as data.cohort does in a run.")
@click.option("--split", metavar="NAME", help="Only train, val or test.")
@click.option(
    "--by",
    multiple=True,
    metavar="NAME",
    help="Count by eye or patient; or also score each split, folder or value of a column.",
)
@click.option("--any-camera", is_flag=True, help="Grade unfamiliar photographs too.")
@options.hardware
@options.as_json
def evaluate(as_json: bool, out: Path, **arguments: Any) -> None:
    """Measure a grader on a labelled set, without what trained it."""
    from lcl_core.metrics.omissions import other_omissions

    metrics = lcl_core.evaluate(out=out, **arguments)
    if as_json:
        print_json(metrics)
        return
    print_figures(metrics, other_omissions(metrics), metrics.get("column"))
    print_lines([f"Report: {out / 'report.html'}"])


def print_figures(metrics: dict[str, Any], left_out: list[str], column: str | None) -> None:
    from lcl_core.metrics.oedema import oedema_line
    from lcl_core.metrics.omissions import refusal_rates

    def lines(own: dict[str, Any]) -> list[str]:
        oedema = [oedema_line(own["oedema"])] if "oedema" in own else []
        return [*grading_lines(own), *oedema, *refusal_rates(own)]

    print_lines([*lines(metrics), *left_out])
    sections = {"Without the patients that trained the grader": metrics.get("unseen")}
    # With one photograph of each, they would repeat the figures above.
    for unit in ("eye", "patient"):
        if (own := metrics.get(f"per_{unit}")) and own["n"] != metrics["n"]:
            sections[f"By {unit}"] = own
    sections |= {f"{column} = {value}": part for value, part in metrics.get("by", {}).items()}
    for title, part in sections.items():
        if part:
            print_lines([title, *(f"  {x}" for x in lines(part))])


COMMANDS = (select, evaluate)
