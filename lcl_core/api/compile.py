"""`lcl compile`: a copy of a model that runs faster on a CPU, and without torch."""

from dataclasses import replace
from pathlib import Path

from lcl_core.config.named_models import locate
from lcl_core.data.given import NamedPhoto, PhotoInputs, folders_among, name_photographs
from lcl_core.errors import LclError, examples
from lcl_core.files import StrPath, read_text, write_text
from lcl_core.imaging.picture import Picture, Preprocessing
from lcl_core.imaging.stream import pictures
from lcl_core.inference.compiling import compiled
from lcl_core.inference.detector import StoredDetector
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.models.card import CARD
from lcl_core.models.folder import open_model
from lcl_core.support.outputs import require_outside
from lcl_core.support.progress import log

MOST_PHOTOGRAPHS = 128


def compile_model(model: StrPath, photographs: PhotoInputs, out: StrPath) -> dict[str, str]:
    """Writes a grader or a detector to the new folder `out`, and gives each graph's precision.

    `photographs` need no grades, but should range from healthy to the most diseased.
    """
    folder, out = open_model(locate(model), "grader", "detector"), Path(out)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise LclError(f"{out}: exists. Give a new or empty folder.")
    require_outside(out, folders_among(photographs))
    preprocessing = Preprocessing.parse(folder["preprocessing"], str(model))
    photos = _usable(name_photographs(photographs), preprocessing)
    if folder.kind == "grader":
        grader, seen = compiled(GraderModel.open(folder.path), photos)
        saved = replace(grader, seen=grader.seen | seen).save(out, folder["made"])
    else:
        detector, seen = compiled(StoredDetector.open(folder.path), photos)
        saved = detector.save(out, folder["made"], folder.seen() | seen)
    if (folder.path / CARD).is_file():
        write_text(out / CARD, read_text(folder.path / CARD, 1))
    return dict(saved["graphs"])


def _usable(named: list[NamedPhoto], preprocessing: Preprocessing) -> list[NamedPhoto]:
    if len(named) > MOST_PHOTOGRAPHS:
        log.info("Taking %d of the %d photographs, evenly spread.", MOST_PHOTOGRAPHS, len(named))
        named = [named[n * len(named) // MOST_PHOTOGRAPHS] for n in range(MOST_PHOTOGRAPHS)]
    usable, bad = [], []
    prepared = pictures([each.source for each in named], preprocessing, "Reading")
    for each, picture in zip(named, prepared, strict=True):
        if isinstance(picture, Picture):
            usable.append(each)
        else:
            bad.append(f"{each.name} ({picture.status})")
    if not usable:
        raise LclError(f"No photograph is usable: {examples(bad) or 'none is given'}.")
    if bad:
        log.warning("Left out: %s.", examples(bad))
    return usable
