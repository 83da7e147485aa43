"""Patches from a folder for each class."""

import hashlib
import re
from collections.abc import Callable, Collection
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.gate import Gate
from lcl_core.data.groups import sharing_a_key
from lcl_core.data.identity import identify
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.listing import children, find_photos
from lcl_core.data.records import Photo
from lcl_core.data.seen import Seen
from lcl_core.errors import LclError
from lcl_core.files import require_file
from lcl_core.imaging.decode import BadPhoto, decode
from lcl_core.imaging.fingerprint import BITS
from lcl_core.imaging.picture import Crop, Facts
from lcl_core.interfaces.tissue_models import Patches
from lcl_core.support.seeds import derive
from lcl_core.tissue.config import UNNAMED_COHORT, TissueConfig
from lcl_core.tissue.patches import PatchSet

_FEWEST_PHOTOGRAPHS = 5


def patches_in_folders(
    root: Path, config: TissueConfig, trained_on: Seen | None, wanted: Callable[[str], bool]
) -> PatchSet:
    files = [
        (f.name, path)
        for f in children(root)
        if f.is_dir() and wanted(f.name)
        for path in find_photos(f)
    ]
    if not files:
        raise LclError(f"{root}: has neither lesion marks nor a folder of patches for each class.")
    pixels = _read_patches([path for _, path in files])
    hashes = [hashlib.shake_128(patch.tobytes()).hexdigest(BITS // 8) for patch in pixels]
    # `eye12_3.png` and `eye12_4.png` are taken to come from one photograph.
    names, notes = [re.sub(r"[-_ ]\d+$", "", path.stem) for _, path in files], []
    if len(set(names)) < _FEWEST_PHOTOGRAPHS:
        names = [each[:32] for each in hashes]
        notes.append(
            "The files' names do not say which photograph a patch is from (PHOTO_N.png), "
            "so patches of one photograph may lie on both sides of a split."
        )
    items = _as_photographs(names, hashes, pixels.shape[1])
    people = sharing_a_key([{n, *i.patient_keys} for n, i in zip(names, items, strict=True)])
    persons = np.array(names)[people]
    if trained_on is None:
        lots = sorted(set(persons.tolist()), key=lambda name: derive(config.seed, name))
        held = np.isin(persons, lots[: round(config.test_fraction * len(lots))])
    else:
        held = trained_on.covers(items)
    kept = Gate.around(items, people, held).admits(items)
    classes, seen = np.array([name for name, _ in files]), Seen.of(list(compress(items, kept)))
    return PatchSet(pixels[kept], classes[kept], persons[kept], seen, tuple(notes))


def _as_photographs(names: list[str], hashes: list[str], side: int) -> list[PreparedPhoto]:
    """Each patch with its photograph's patient, and a hash in place of a fingerprint."""
    distinct = sorted(set(names))
    identified = identify([Photo(Path("/", f"{name}.png")) for name in distinct], headers={})
    photos, whole = dict(zip(distinct, identified, strict=True)), (0, 0, side, side)
    return [
        PreparedPhoto(
            photos[name], Facts(each, each, side, side, Crop(whole, whole), None), UNNAMED_COHORT
        )
        for name, each in zip(names, hashes, strict=True)
    ]


def _read_patches(paths: Collection[Path]) -> Patches:
    patches: list[NDArray[np.uint8]] = []
    for path in paths:
        require_file(path, megabytes=10)
        try:
            patch = np.asarray(decode(path.read_bytes()).image)
        except BadPhoto as bad:
            raise LclError(f"{path}: {bad}.") from bad
        height, width, _ = patch.shape
        if height != width or not 5 <= width <= 129:
            raise LclError(
                f"{path}: is {width}x{height}. A patch is a square of 5 to 129 pixels a side."
            )
        if patches and patch.shape != patches[0].shape:
            raise LclError(
                f"{path}: is {width} pixels wide, and the patches before it {len(patches[0])}."
            )
        patches.append(patch)
    return np.stack(patches)
