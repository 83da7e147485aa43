"""Picks photographs: to be graded, or to stand for a large folder."""

import os
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.groups import Groups, sharing_a_key
from lcl_core.data.records import Photo, Problem, counted
from lcl_core.data.scale import plain
from lcl_core.support.seeds import derive

#: What `lcl select` writes in each row's `chosen_by`. A cell outlives any spreadsheet program.
CHOOSER = "lcl select"
#: This many photographs show a site's mix of cases and its cameras well enough.
ENOUGH = 1000
CHOSEN = "chosen"
ALL_CHOSEN = (
    f"{CHOOSER} chose these photographs. They are no random sample, so they give no figure and no "
    "prevalence. Train on them (lcl run adapt), and grade a random sample of other patients."
)


def is_mark(cell: str) -> bool:
    return plain(CHOOSER) in plain(cell)


def chosen_problem(paths: Iterable[os.PathLike[str]]) -> list[Problem]:
    what = f"photographs were chosen by {CHOOSER}, so they give no test figure and no prevalence"
    return counted(CHOSEN, what, [os.path.abspath(path) for path in paths])


def are_chosen(photos: Sequence[Photo], problems: Iterable[Problem]) -> NDArray[np.bool_]:
    files = {file for problem in problems if problem.kind == CHOSEN for file in problem.files}
    return np.array([bool(files) and os.path.abspath(p.path) in files for p in photos], bool)


def patients_of(photos: Sequence[Photo]) -> Groups:
    """Before any picture is looked at. Doubtful ones are joined."""
    return sharing_a_key([photo.identity.keys if photo.identity else () for photo in photos])


def survey(photos: Sequence[Photo], count: int = ENOUGH, seed: int = 0) -> NDArray[np.bool_]:
    """Whole patients with `count` photographs, drawn by their files' names alone."""
    people = patients_of(photos)
    lots = np.array([derive(seed, "survey", *photo.path.parts[-2:]) for photo in photos])[people]
    return np.asarray(lots <= np.sort(lots)[min(count, len(lots)) - 1])


def one_of_each(
    among: NDArray[np.bool_], people: Groups, pictures: Groups, count: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """A row of each patient or, if those are fewer than `count`, of each picture."""
    rows = rng.permutation(np.flatnonzero(among))
    groups = people if len(np.unique(people[rows])) >= count else pictures
    return rows[np.unique(groups[rows], return_index=True)[1]]


def spread_over(
    scores: NDArray[np.floating], cuts: Sequence[float], count: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """`count` rows, evenly through the scores. A grade's share goes by the root of its number."""
    order = np.argsort(scores, kind="stable")
    grades = np.searchsorted(cuts, scores[order], side="right")
    weights, certain = np.bincount(grades)[grades] ** -0.5, np.zeros(len(scores), bool)
    chances = weights * count / weights.sum()
    while (chances > 1).any():
        certain |= chances >= 1
        rest = (count - certain.sum()) / max(weights[~certain].sum(), 1e-12)
        chances = np.where(certain, 1, weights * rest)
    places = np.arange(count) + rng.uniform(1e-6, 1 - 1e-6)
    return order[np.searchsorted(np.cumsum(chances), places)]
