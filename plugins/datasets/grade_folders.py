"""Grades that are given by the folders that photographs lie in, at any depth."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from lcl_core.data.labels import FOLDER_SPLITS
from lcl_core.data.records import Dataset, Photo, Problem, counted
from lcl_core.errors import LclError, examples
from lcl_core.toolkit.basics import plain
from lcl_core.toolkit.reading import Scale, load_scale, names_only_an_eye

_Folders = tuple[str, ...]
_IF_NOT = "If the folders are not grades, use a label file with empty grades."


def read_grade_folders(paths: Sequence[Path], root: Path, scale: Scale) -> Dataset:
    places = {path: path.relative_to(root).parts[:-1] for path in paths}
    names = {name for place in places.values() for name in place}
    grades = scale.read_titles(names)
    # Bare numbers also name patients, visits and batches, so words are believed first.
    worded = {name: grade for name, grade in grades.items() if not name.isdigit()}
    numbered = _distinct(worded) < 2
    distinct = {*places.values()}
    found = _graded(distinct, grades if numbered else worded)
    if not numbered:
        parents = {own[:-1] for own in found.values()}
        found |= {
            place: own
            for place, own in _graded(distinct - found.keys(), grades).items()
            if own[:-1] in parents and own not in parents
        }
    grades = {own[-1]: grades[own[-1]] for own in found.values()}
    others = _beside(found, distinct)
    ungraded = [Photo(path) for path in paths]
    if _distinct(grades) < 2:
        if (
            _distinct(two := load_scale("no,yes").read_titles(n for n in names if not n.isdigit()))
            < 2
        ):
            return Dataset(ungraded)
        note = (
            f"The folders {examples(sorted(two))} say yes or no. To use them, give --scale no,yes"
        )
        return Dataset(ungraded, [Problem("not_grades", note, [])])
    if numbered:
        inside = [path for path in paths if places[path] in found]
        if len(others) >= max(3, len(grades)) or all(names_only_an_eye(p.name) for p in inside):
            return Dataset(ungraded)
        nested = any(not _says_nothing(name) for own in found.values() for name in own[:-1])
        if nested and scale.first not in grades.values():
            note = (
                f"The folders {examples(sorted(grades))} are not read as grades, since none is "
                f"{scale.first}. If they are grades, name them grade_1 and so on"
            )
            return Dataset(ungraded, [Problem("not_grades", note, [])])
        _refuse_unclear_numbers([places[path] for path in inside], found, root, scale)
    if others:
        raise LclError(
            f"{root}: the folders {examples(sorted(grades))} look like grades, but "
            f"{examples(others)} not. Give your scale (--scale) or a label file (--labels). "
            + _IF_NOT
        )
    photos = [
        Photo(path, grades[found[place][-1]] if place in found else None)
        for path, place in places.items()
    ]
    without = [photo.path for photo in photos if photo.grade is None]
    return Dataset(photos, counted("unlabelled", "photographs are in no grade's folder", without))


def _distinct(grades: Mapping[str, int | None]) -> int:
    return len({*grades.values()} - {None})


def _graded(places: set[_Folders], grades: Mapping[str, int | None]) -> dict[_Folders, _Folders]:
    """For each place in a grade's folder, its folders as far as the first such."""
    depths = {p: next((n for n, name in enumerate(p, 1) if name in grades), 0) for p in places}
    return {place: place[:depth] for place, depth in depths.items() if depth}


def _beside(found: Mapping[_Folders, _Folders], places: set[_Folders]) -> list[str]:
    """Folders that lie next to those of grades, and may be grades under names unknown here."""
    parents = {own[:-1] for own in found.values()}
    above = {own[:depth] for own in parents for depth in range(len(own) + 1)}
    return sorted(
        {
            name
            for place in places - found.keys()
            for depth, name in enumerate(place)
            if place[:depth] in parents and place[: depth + 1] not in above
            if not _says_nothing(name)
        }
    )


def _says_nothing(name: str) -> bool:
    return plain(name) in FOLDER_SPLITS or plain(name).endswith(("images", "photos"))


def _refuse_unclear_numbers(
    places: Sequence[_Folders], found: Mapping[_Folders, _Folders], root: Path, scale: Scale
) -> None:
    if all(scale.read_titles(place[len(own) :]) for place, own in found.items()):
        raise LclError(
            f"{root}: in {'/'.join(places[0])}, two folders could be the grade. "
            "Name those of the grades grade_0, grade_1 and so on, or use --labels."
        )
    if scale.looks_like_yes_or_no([found[place][-1] for place in places]):
        raise LclError(
            f"{root}: the only folders are 0 and 1, so they may say yes or no, and 1 would be read "
            f"as '{scale.name(1)}' and not referred. For yes and no, give --scale no,yes "
            f"(data.scale in a config). If they are grades, name them grade_0 and grade_1. "
            + _IF_NOT
        )
