"""The model folders that a run publishes."""

import shutil
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any

from lcl_core import registry
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.seen import Seen
from lcl_core.files import file_digest, write_text
from lcl_core.inference.detector import StoredDetector
from lcl_core.interfaces.detectors import Detector
from lcl_core.models.card import CARD, model_card
from lcl_core.models.folder import DESCRIPTION, WEIGHTS, ModelFolder, describe_model
from lcl_core.models.provenance import without_paths
from lcl_core.pipeline.ancestry import ModelRef
from lcl_core.pipeline.sharing import shareable_options
from lcl_core.training.runtime import Runtime


def stage_model(
    model: ModelRef,
    target: Path,
    new: Path,
    recognised: Sequence[PreparedPhoto],
    metrics: dict[str, Any],
    has_new_metrics: bool,
) -> None:
    """Writes into `new` the files that make `target` this model. A reused one is left as it is."""
    source = model.open(target.name, "grader")
    if source.path.resolve() == target.resolve():
        return
    checksum, seen = source["sha256"][WEIGHTS], source.seen()
    if _checksum(target / WEIGHTS) != checksum:
        new.mkdir()
        shutil.copyfile(source.verified(WEIGHTS), new / WEIGHTS)
    # This run may know the patients of pictures that the model learnt from without ids.
    seen |= Seen.of(list(compress(recognised, seen.covers_pictures(recognised))))
    description = _without_paths(source) if model.is_reused else source.description
    published = describe_model(new, description, checksum, seen)
    is_new = _checksum(new / DESCRIPTION) != _checksum(target / DESCRIPTION)
    if has_new_metrics or is_new or not (target / CARD).exists():
        write_text(new / CARD, model_card(published, metrics))


def is_last_copy(target: Path, new: Path, stages: Path) -> bool:
    """Whether the files in `new` would replace a whole model that no stage holds."""
    if not (new / WEIGHTS).exists() or (checksum := _checksum(target / WEIGHTS)) is None:
        return False

    def vouches(description: Path) -> bool:
        return description.exists() and checksum.encode() in description.read_bytes()

    copies = (each.with_name(WEIGHTS) for each in stages.glob(f"*/{DESCRIPTION}") if vouches(each))
    return vouches(target / DESCRIPTION) and checksum not in map(_checksum, copies)


def _without_paths(model: ModelFolder) -> dict[str, Any]:
    """Version 1 wrote paths into a detector's options, and into how a model was made."""
    description = model.description | {"made": without_paths(model["made"])}
    if model.kind == "detector":
        description["options"] = shareable_options(
            registry.create(Detector, model["plugin"], model["options"]),
            lambda plugin: plugin.restore(StoredDetector.open(model.path).state, Runtime()),
        )
    return description


def _checksum(file: Path) -> str | None:
    return file_digest(file) if file.is_file() else None
