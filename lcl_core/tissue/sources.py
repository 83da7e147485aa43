"""Patches from a data set with lesion marks, or from a folder for each class."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lcl_core.data.audit import summarise
from lcl_core.data.gate import Gate
from lcl_core.data.groups import person_groups, picture_groups
from lcl_core.data.items import PreparedPhoto, usable
from lcl_core.data.masks import read_mask
from lcl_core.data.records import Mark, MarkedPhoto
from lcl_core.data.seen import Seen
from lcl_core.data.splits import TEST, carve, given_splits
from lcl_core.imaging.picture import Picture, Preprocessing
from lcl_core.imaging.stream import pictures
from lcl_core.interfaces.datasets import Source
from lcl_core.interfaces.tissue_models import Patches
from lcl_core.pipeline.namespaces import Namespace
from lcl_core.pipeline.sharing import tally
from lcl_core.sources.recognition import find_marks
from lcl_core.support.parallel import ahead
from lcl_core.support.progress import log, tracked
from lcl_core.support.seeds import derive, generator
from lcl_core.tissue.config import BACKGROUND, UNNAMED_COHORT, VESSEL, TissueConfig
from lcl_core.tissue.patch_folders import patches_in_folders
from lcl_core.tissue.patches import PatchSet, take_turns
from lcl_core.tissue.sites import cut, healthy_sites, lesion_sites

FILTER_NOTE = "Vessel and background patches were labelled by a vesselness filter, not by people."


def load_patches(
    path: Path,
    config: TissueConfig,
    trained_on: Seen | None = None,
    wanted: Callable[[str], bool] = lambda _: True,
) -> PatchSet:
    """The training patches or, given what a model was `trained_on`, those that it has not seen."""
    marks = find_marks(Source(path))
    if marks is None:
        return patches_in_folders(path, config, trained_on, wanted)
    reader, found = marks
    preprocessing = Preprocessing(size=config.patches.size)
    photos = [each.photo for each in found.photos]
    looked = pictures([photo.path for photo in photos], Preprocessing(size=64), "Checking")
    cohort = UNNAMED_COHORT if Namespace.of(None, reader).is_general else reader
    items, problems = usable(
        photos, [p.facts if isinstance(p, Picture) else p for p in looked], cohort, None
    )
    chosen = _chosen(items, config, trained_on)
    by_path = {each.photo.path: each for each in found.photos}

    def offer(pair: tuple[PreparedPhoto, int]) -> tuple[str, dict[str, Patches]]:
        item, person = pair
        picture = item.picture(preprocessing)
        patches = _offer(picture, by_path[item.photo.path], config, wanted)
        return items[person].facts.digest, patches

    offers = tracked(ahead(offer, chosen), "Drawing patches", len(chosen))
    # A set that lends a rare class keeps half of that class's photographs for testing.
    lends = not wanted(BACKGROUND)
    if lends and trained_on is None:
        having = [each for each in offers if any(map(len, each[1].values()))]
        offers = iter(sorted(having, key=lambda each: derive(config.seed, each[0]))[::2])
    drawing = config.patches
    drawn = take_turns(
        offers, drawing.per_class, drawing.patch_size, generator(config.seed, "turns")
    )
    for line in summarise(found.problems + problems):
        log.warning("%s", line)
    notes = tally(found.problems + problems)
    if {VESSEL, BACKGROUND} & drawn.counts.keys() and not all(m.vessels for m in found.photos):
        notes.append(FILTER_NOTE)
    used = [i for i, p in chosen if not lends or items[p].facts.digest in drawn.photographs]
    return replace(drawn, seen=Seen.of(used), notes=tuple(notes))


def _chosen(
    items: list[PreparedPhoto], config: TissueConfig, trained_on: Seen | None
) -> list[tuple[PreparedPhoto, int]]:
    people = person_groups(items, picture_groups(items))
    if trained_on is not None:
        barred = trained_on.covers(items)
    else:
        splits = given_splits(items)
        barred = splits == TEST
        if not barred.any():
            everything = np.ones(len(items), bool)
            barred = carve(
                items, people, splits, everything, (0, config.test_fraction), config.seed
            )
    rows = np.flatnonzero(Gate.around(items, people, barred).admits(items)).tolist()
    return [(items[row], int(people[row])) for row in rows]


def _offer(
    picture: Picture, marked: MarkedPhoto, config: TissueConfig, wanted: Callable[[str], bool]
) -> dict[str, Patches]:
    crop = picture.facts.crop

    def prepared(mark: Mark) -> Mark:
        box = crop.to_prepared(np.array(mark.box, np.float32))[0].tolist()
        if mark.points is None:
            return replace(mark, box=box)
        points = crop.to_prepared(np.tile(np.array(mark.points, np.float32).reshape(-1, 2), 2))
        return replace(mark, box=box, points=points[:, :2].tolist())

    marks = [prepared(mark) for mark in marked.read(picture.facts)]
    rng = generator(config.seed, picture.facts.digest)
    sites = lesion_sites(picture, marks, config.class_of, config.patches, rng)
    if wanted(BACKGROUND):
        vessels = _vessel_mask(marked.vessels, picture) if marked.vessels else None
        sites |= healthy_sites(picture, marks, vessels, config.patches, rng)
    side = config.patches.patch_size
    return {
        name: cut(picture.pixels, points, side) for name, points in sites.items() if wanted(name)
    }


def _vessel_mask(path: Path, picture: Picture) -> NDArray[np.bool_]:
    mask, facts = Image.fromarray(read_mask(path).astype(np.uint8) * 255), picture.facts
    a, b, c, d = np.multiply(
        facts.crop.source, [mask.width / facts.width, mask.height / facts.height] * 2
    )
    left, top, right, bottom = (int(edge) for edge in facts.crop.target)
    box = (a, b, min(c, mask.width), min(d, mask.height))
    result = np.zeros(picture.pixels.shape[:2], bool)
    result[top:bottom, left:right] = (
        np.asarray(mask.resize((right - left, bottom - top), Image.Resampling.BOX, box)) > 127
    )
    return result
