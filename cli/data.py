"""Commands about data sets and label files."""

from pathlib import Path
from typing import Any

import click

import lcl_core

from . import options
from .options import PATH, example
from .printing import print_json, print_lines
from .sites import print_figures


@click.command(epilog=example("lcl check photos --labels grades.csv --sheets crops"))
@click.argument("path", type=PATH)
@options.labels
@options.label_format
@options.reader
@click.option("--lesions", type=PATH, help="Lesion marks to compare with the graded photographs.")
@click.option("--sheets", type=PATH, help="A folder for contact sheets of the crops.")
@options.as_json
def check(as_json: bool, **arguments: Any) -> None:
    """Recognise a data set and audit it."""
    from lcl_core.data.audit import describe_patients, summarise

    audit = lcl_core.check(**arguments)
    if as_json:
        print_json(audit.dump())
        return
    print_lines([f"Read as {audit.reader}: {audit.images:,} usable photographs"])
    for split, counts in audit.splits.items():
        grades = ", ".join(f"{n:,} of grade {grade}" for grade, n in counts["grades"].items())
        print_lines([f"  {split}: {counts['images']:,} ({grades or 'no grades'})"])
    patients = {"found_by": audit.patients_found_by, "unknown": audit.patients_unknown}
    print_lines([f"  {describe_patients(patients | {'patients': audit.patients})}"])
    if audit.marked_images:
        lesions = ", ".join(f"{n:,} {lesion}" for lesion, n in audit.lesions.items())
        print_lines([f"  {audit.marked_images:,} with lesion marks ({lesions or 'no lesions'})"])
    print_lines(summarise(audit.problems) or ["No problems found."])
    if kept_out := [f"{n:,} {part}" for part, n in audit.kept_out.items() if n]:
        reason = "as copies or patients of a held-out split"
        print_lines([f"A run would leave out {' and '.join(kept_out)} photographs, {reason}."])
    elif any(problem.kind.endswith("duplicate") for problem in audit.problems):
        print_lines(["A run would keep the copies of a picture in one split."])
    print_lines(["--json lists every problem in full."] if audit.problems else [])


@click.command(epilog=example("lcl prepare photos --out prepared --size 512"))
@click.argument("path", type=PATH)
@options.out("A new folder. lcl run accepts it as --data.")
@click.option("--size", type=int, default=512, show_default=True)
@click.option("--fit", type=click.Choice(["pad", "stretch"]), default="pad", show_default=True)
@options.labels
@options.label_format
@options.reader
def prepare(out: Path, **arguments: Any) -> None:
    """Crop photographs to their field of view and resize them."""
    from lcl_core.data.audit import summarise

    prepared = lcl_core.prepare(out=out, **arguments)
    print_lines(summarise(prepared.problems), err=True)
    print_lines([f"Prepared {len(prepared.items):,} photographs in {out}"])


@click.command(epilog=example("lcl score truth.csv grades.csv --by camera"))
@click.argument("truth", type=PATH)
@click.argument("predicted", type=PATH)
@options.label_format
@click.option("--partial", is_flag=True, help="Score the rows that match, and count the rest.")
@click.option(
    "--by",
    multiple=True,
    metavar="NAME",
    help="Count by eye or patient; or also score each value of this column of TRUTH.",
)
@options.as_json
def score(as_json: bool, **arguments: Any) -> None:
    """Compare predicted grades with true ones."""
    from lcl_core.metrics.cases import read_by

    metrics = lcl_core.score(**arguments)
    if seen := metrics.get("with_refused", metrics)["seen_in_training"]:
        warning = f"{seen:,} of these photographs trained the grader, so the metrics are too high."
        print_lines([warning], err=True)
    if as_json:
        print_json(metrics)
        return
    counts = metrics["left_out"].items()
    left_out = [f"Left out, {kind.replace('_', ' ')}: {n:,}" for kind, n in counts if n]
    print_figures(metrics, left_out, read_by(arguments["by"])[1] or "eye")


COMMANDS = (check, prepare, score)
