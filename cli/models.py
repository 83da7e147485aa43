"""Commands that apply a trained model."""

from collections.abc import Sequence
from pathlib import Path

import click

import lcl_core

from . import options
from .grade import grade
from .options import PATH, example
from .printing import print_lines, print_statuses


@click.command(epilog=example("lcl detect builtin photos --masks masks"))
@options.model_and_photographs
@click.option("--out", type=PATH, default="boxes.json", show_default=True, help="A COCO JSON file.")
@click.option("--threshold", type=click.FloatRange(0, 1), help="The least score to keep.")
@click.option("--overlays", type=PATH, help="A folder for pictures with the lesions drawn.")
@click.option("--masks", type=PATH, help="A folder for each class's masks, in original pixels.")
@click.option("--coco", type=PATH, help="A COCO file. --out becomes results for it, with its ids.")
@click.option(
    "--category",
    "categories",
    multiple=True,
    metavar="CLASS=CATEGORY",
    callback=options.pairs,
    help="Names the category of --coco that a class belongs to.",
)
@options.hardware
def detect(
    model: Path,
    paths: Sequence[Path],
    out: Path,
    threshold: float | None,
    overlays: Path | None,
    masks: Path | None,
    coco: Path | None,
    categories: dict[str, str],
    **hardware: str,
) -> None:
    """Find lesions, as COCO boxes and masks in original pixels."""
    from lcl_core.api.detect import detections_file
    from lcl_core.data.coco_ids import read_coco_ids
    from lcl_core.data.given import folders_among, name_photographs
    from lcl_core.files import write_json
    from lcl_core.support.outputs import require_outside
    from lcl_core.support.result_files import keep_if_none_usable

    if categories and not coco:
        raise click.UsageError("--category is for --coco. Give both, or neither.")
    if coco and coco.resolve() == out.resolve():
        raise click.UsageError("--coco and --out name one file. Give each its own.")
    result = detections_file(out)
    result.require_unchanged()
    for folder in filter(None, (overlays, masks)):
        require_outside(folder, folders_among(paths))
    detector = lcl_core.load_detector(model, **hardware)
    ids = coco and read_coco_ids(coco, name_photographs(paths), detector.classes, categories)
    found = lcl_core.detect(detector, ids.named if ids else paths, threshold, overlays, masks)
    statuses = [(each["file_name"], each["status"]) for each in found["images"]]
    keep_if_none_usable(statuses, out)
    content = ids.results(found) if ids else found
    with result.writing():
        write_json(out, content, indent=None)
    print_statuses("Searched", statuses, out)


@click.command(epilog=example("lcl embed runs/first/encoder photos --out features.npz"))
@options.model_and_photographs
@options.out("A .npz or .csv file.")
@options.hardware
def embed(model: Path, paths: Sequence[Path], out: Path, **hardware: str) -> None:
    """Turn photographs into feature vectors."""
    from lcl_core.api.embed import embeddings_file
    from lcl_core.support.result_files import keep_if_none_usable

    embeddings_file(out).require_unchanged()
    embeddings = lcl_core.embed(model, paths, **hardware)
    statuses = list(zip(embeddings.images, embeddings.statuses, strict=True))
    keep_if_none_usable(statuses, out)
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


COMMANDS = (grade, detect, embed, export)
