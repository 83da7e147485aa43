"""Intervals, by drawing people with replacement."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lcl_core.support.seeds import generator

RESAMPLES = 2000

Interval = list[float] | None


def resampled_by(people: ArrayLike, values: NDArray[Any]) -> NDArray[np.float64]:
    """`resampled_sums`, from a row for each photograph and a name for its person."""
    _, person = np.unique(np.asarray(people), return_inverse=True)
    sums = np.zeros((int(person.max()) + 1, *values.shape[1:]))
    np.add.at(sums, person, values)
    return resampled_sums(sums)


def resampled_sums(by_person: NDArray[np.float64]) -> NDArray[np.float64]:
    """(RESAMPLES, ...): totals over people drawn with replacement, the same ones on every call."""
    rng, people = generator(0, "bootstrap"), len(by_person)
    flat, totals = by_person.reshape(people, -1), []
    for block in np.array_split(np.arange(RESAMPLES), min(RESAMPLES, 1 + people // 500)):
        drawn = (
            rng.integers(people, size=(len(block), people)) + people * (block - block[0])[:, None]
        )
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        totals.append(counts @ flat)
    return np.concatenate(totals).reshape(RESAMPLES, *by_person.shape[1:])


def interval(resamples: NDArray[np.float64]) -> Interval:
    """The middle 95% of the resamples that are defined."""
    defined = resamples[np.isfinite(resamples)]
    return np.percentile(defined, [2.5, 97.5]).tolist() if len(defined) else None
