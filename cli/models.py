"""Commands that apply a trained model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import lcl_core
from lcl_core.errors import examples

from . import options
from .options import PATH, example
from .printing import print_lines, print_statuses, require_usable

_UNFAMILIAR_ADVICE = (
    "Photographs with the status 'unfamiliar' look unlike those on which this grader was measured, "
    "and go to review. Once you have measured it on this camera (lcl score), add --any-camera."
)


@click.command(epilog=example("lcl grade builtin photos --report grades.html"))
@options.model_and_photographs
@click.option("--out", type=PATH, default="predicted.csv", show_default=True, help="A CSV file.")
@click.option(
    "--by", type=click.Choice(["eye", "patient"]), help="One row for each, not each photograph."
)
@click.option("--patients", type=PATH, help="A table of image, patient and eye.")
@click.option("--dicom-ids", is_flag=True, help="Name patients by their DICOM ids in the output.")
@click.option("--report", type=PATH, help="An HTML page of the photographs, by severity.")
@click.option("--detector", type=PATH, help="A detector, to show lesions in the report.")
@click.option(
    "--pictures",
    type=click.IntRange(0),
    default=1000,
    show_default=True,
    help="How many of the most severe photographs the report pictures. It lists the rest.",
)
@click.option(
    "--any-camera",
    is_flag=True,
    help="Grade photographs unlike those on which the grader's operating point was measured.",
)
@options.hardware
def grade(
    model: Path,
    paths: Sequence[Path],
    out: Path,
    by: Any,
    patients: Path | None,
    dicom_ids: bool,
    report: Path | None,
    detector: Path | None,
    pictures: int,
    any_camera: bool,
    **hardware: str,
) -> None:
    """Grade photographs, or folders of them. MODEL is a folder, or the name builtin."""
    from lcl_core.api.grade import report_file
    from lcl_core.data.given import name_photographs
    from lcl_core.data.grades import UNFAMILIAR, grades_file
    from lcl_core.data.roster import roster
    from lcl_core.data.worst import require_known

    grades_file(out).require_unchanged()
    if report and report.resolve() == out.resolve():
        raise click.UsageError("--report and --out name one file. Give each its own.")
    if report:
        report_file(report).require_unchanged()
    elif detector:
        raise click.UsageError("--detector is for --report. For boxes alone, use lcl detect.")
    elif click.get_current_context().get_parameter_source("pictures") != ParameterSource.DEFAULT:
        raise click.UsageError("--pictures is for --report. Give both, or neither.")
    named = name_photographs(paths)
    rows = roster(named, patients, dicom_ids)
    if by:
        require_known(rows, by)
    grader = lcl_core.load_grader(model, any_camera=any_camera, **hardware)
    finder = lcl_core.load_detector(detector, **hardware) if detector else None
    grades = grader.fill_in(rows, named)
    statuses = [(each.image or f"patient {each.patient}", each.status) for each in grades]
    if any(each.status == UNFAMILIAR for each in grades):
        print_lines([_UNFAMILIAR_ADVICE], err=True)
    if suspects := [each.image for each in grades if each.refer and each.status != "ok"]:
        print_lines([f"{len(suspects):,} with no grade look referable: {examples(suspects, 5)}"])
    _keep_if_none_usable(statuses, out, report)
    written = lcl_core.worst_of(grades, by) if by else grades
    lcl_core.write_grades(written, out)
    if report:
        lcl_core.write_grade_report(report, grader, named, grades, finder, pictures)
    print_statuses("Graded", statuses, out)
    if by and (review := sum(each.status == "review" for each in written)):
        print_lines([f"{review:,} of {len(written):,} {by}s need review."])


@click.command(epilog=example("lcl detect builtin photos --masks masks"))
@options.model_and_photographs
@click.option("--out", type=PATH, default="boxes.json", show_default=True, help="A COCO JSON file.")
@click.option("--threshold", type=click.FloatRange(0, 1), help="The least score to keep.")
@click.option("--overlays", type=PATH, help="A folder for pictures with the lesions drawn.")
@click.option("--masks", type=PATH, help="A folder for each class's masks, in original pixels.")
@options.hardware
def detect(
    model: Path,
    paths: Sequence[Path],
    out: Path,
    threshold: float | None,
    overlays: Path | None,
    masks: Path | None,
    **hardware: str,
) -> None:
    """Find lesions, as COCO boxes and masks in original pixels."""
    from lcl_core.api.detect import detections_file
    from lcl_core.files import write_json

    result = detections_file(out)
    result.require_unchanged()
    detector = lcl_core.load_detector(model, **hardware)
    coco = lcl_core.detect(detector, paths, threshold, overlays, masks)
    statuses = [(each["file_name"], each["status"]) for each in coco["images"]]
    _keep_if_none_usable(statuses, out)
    with result.writing():
        write_json(out, coco, indent=None)
    print_statuses("Searched", statuses, out)


@click.command(epilog=example("lcl embed runs/first/encoder photos --out features.npz"))
@options.model_and_photographs
@options.out("A .npz or .csv file.")
@options.hardware
def embed(model: Path, paths: Sequence[Path], out: Path, **hardware: str) -> None:
    """Turn photographs into feature vectors."""
    from lcl_core.api.embed import embeddings_file

    embeddings_file(out).require_unchanged()
    embeddings = lcl_core.embed(model, paths, **hardware)
    statuses = list(zip(embeddings.images, embeddings.statuses, strict=True))
    _keep_if_none_usable(statuses, out)
    embeddings.save(out)
    print_statuses("Embedded", statuses, out)


@click.command(epilog=example("lcl export runs/first/grader --format onnx --out grader.onnx"))
@click.argument("model", type=PATH)
@click.option("--format", type=click.Choice(["onnx", "torchvision", "timm"]), required=True)
@options.out("A new file.")
def export(model: Path, format: str, out: Path) -> None:
    """Export a grader or an encoder for use without LCL."""
    lcl_core.export(model, format, out)
    print_lines([f"Wrote {out}"])


def _keep_if_none_usable(statuses: Sequence[tuple[str, str]], *outputs: Path | None) -> None:
    """A list of failures does not take the place of an earlier result."""
    if earlier := [path for path in outputs if path and path.is_file() and path.stat().st_size]:
        require_usable(statuses, f"{earlier[0]} is left as it was.")


COMMANDS = (grade, detect, embed, export)
