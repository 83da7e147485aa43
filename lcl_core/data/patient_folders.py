"""Tells a folder for each patient from folders of grades, splits, sites, days and views."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from statistics import median

from lcl_core.data.name_ids import NameId, collect
from lcl_core.data.names import is_of_a_place, is_of_a_shot, is_of_a_visit, is_titled
from lcl_core.data.records import Photo
from lcl_core.data.scale import load_scale, plain

Parts = tuple[str, ...]

_COLLECTION = re.compile(
    r"(?:train|val|valid|validation|dev|test|holdout|data|dicom|export|new|other|all)"
    r"(?:ing)?(?:set|images|data)?\d*|.*(?:images|photos|set)"
)
#: In a typical patient's folder.
_MOST_PHOTOS = 40
#: How many small folders it takes to be patients', if they are numbered and if they are not.
_LEAST_NUMBERED, _LEAST_NAMED = 3, 6


@dataclass(frozen=True, slots=True)
class Place:
    #: The folders that may number their patients apart from others, outermost first.
    scope: Parts
    #: The folder that may be the patient's, and the scope that it lies in.
    patient: str | None = None
    above: Parts = ()
    #: Whether all of that folder is surely one person.
    sure: bool = False


def places(photos: Sequence[Photo], ids: Sequence[NameId], counted: Sequence[bool]) -> list[Place]:
    """`counted` marks the names whose number is a camera's."""
    parents = [os.path.dirname(photo.path) for photo in photos]
    parts = {parent: tuple(os.path.abspath(parent).split(os.sep)) for parent in set(parents)}
    levels = zip(*parts.values(), strict=False)
    top = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    # `left.jpg` leaves only its folder to name the patient.
    grades = [None if n.eye and not n.exact else p.grade for p, n in zip(photos, ids, strict=True)]
    grade_names = _grade_folders([parts[parent][top:] for parent in parents], grades)
    nearest = {parent: _nearest(path, top, grade_names) for parent, path in parts.items()}
    held: dict[Parts, list[NameId]] = defaultdict(list)
    for parent, found, is_counted in zip(parents, ids, counted, strict=True):
        if folder := nearest[parent]:
            held[folder].append(NameId(eye=found.eye, short=True) if is_counted else found)
    verdicts = _verdicts(held, top)

    def scope(path: Parts) -> Parts:
        return tuple(
            name
            for name in path[top:]
            if name not in grade_names and (is_of_a_visit(name) or not is_of_a_shot(name))
        )

    def place(parent: str) -> Place:
        if (folder := nearest[parent]) not in verdicts:
            return Place(scope(parts[parent]))
        return Place(scope(parts[parent]), folder[-1], scope(folder[:-1]), verdicts[folder])

    by_parent = {parent: place(parent) for parent in parts}
    return [by_parent[parent] for parent in parents]


def _grade_folders(folders: Sequence[Parts], grades: Sequence[int | None]) -> set[str]:
    """Those with a grade's name, and those of a level that sorts the photographs by grade."""
    scale = load_scale()
    words = [*scale.names, *scale.ungradable, *(a for some in scale.aliases.values() for a in some)]
    worded = {plain(word) for word in words if plain(word).isalpha()}
    found = {name for path in set(folders) for name in path if plain(name) in worded}
    for depth in range(max(map(len, folders), default=0)):
        level = [
            (path[depth], grade)
            for path, grade in zip(folders, grades, strict=True)
            if len(path) > depth
        ]
        held = collect(level)
        one_each = len(held) > 1 and all(len(some) == 1 for some in held.values())
        distinct = len(set().union(*held.values())) == len(held)
        # A few patients can have a grade each by chance, but their ids are longer than a grade.
        if one_each and distinct and not any(re.search(r"\d\d", name) for name, _ in level):
            found |= {name for name, _ in level if not is_titled(name)}
    return found


def _nearest(path: Parts, top: int, grade_names: set[str]) -> Parts:
    """The folder that could be a patient's, or (). `top` folders are common to the whole set."""
    for depth in range(len(path), top, -1):
        if is_titled(path[depth - 1]):
            return path[:depth]
    like_a_year: Parts = ()
    for depth in range(len(path), 1, -1):
        name = path[depth - 1]
        general = name in grade_names or is_of_a_place(name) or _COLLECTION.fullmatch(plain(name))
        if depth <= top and (general or like_a_year):
            break
        if is_of_a_visit(name):
            like_a_year = path[:depth] if re.fullmatch(r"\d{4}", name) else like_a_year
        elif not (general or is_of_a_shot(name)):
            return path[:depth]
    return like_a_year


def _verdicts(held: dict[Parts, list[NameId]], top: int) -> dict[Parts, bool]:
    """The folders that may be patients', and whether each surely is."""
    levels: dict[int, list[Parts]] = defaultdict(list)
    for folder in held:
        levels[len(folder)].append(folder)
    verdicts = {}
    for depth, folders in levels.items():
        many = depth > top and _many_and_small({folder: held[folder] for folder in folders})
        for folder in folders:
            ids, name = held[folder], folder[-1]
            small = len(ids) <= _MOST_PHOTOS
            only_eyes = all(each.eye and not each.exact and not each.short for each in ids)
            numbered = bool(re.search(r"\d" if many else r"\d\d", name)) or is_titled(name)
            shots = all(
                each.eye and (not each.exact or (each.short and (each.trailing or numbered)))
                for each in ids
            )
            if depth <= top:
                if small and (only_eyes or (is_titled(name) and (shots or len(ids) <= 4))):
                    verdicts[folder] = True
            elif is_titled(name) or (small and only_eyes):
                verdicts[folder] = True
            elif many or (small and shots):
                verdicts[folder] = small and shots and numbered
    return verdicts


def _many_and_small(held: dict[Parts, list[NameId]]) -> bool:
    numbered = all(re.search(r"\d", folder[-1]) for folder in held)
    like_grades = all(len(folder[-1]) == 1 for folder in held)
    if len(held) < (_LEAST_NUMBERED if numbered and not like_grades else _LEAST_NAMED):
        return False
    named = [{each.possible[-1] for each in ids if each.possible} for ids in held.values()]
    # Folders that each hold several named patients are batches, unless the names are of views.
    batches = median(map(len, named)) > 1 and len(set().union(*named)) >= len(held)
    return median(map(len, held.values())) <= _MOST_PHOTOS and not batches
