"""Each cell's mean kappa, with intervals over test patients and repeats together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcl_core.metrics.grading import kappa_of_sums, moments
from lcl_core.metrics.resampling import RESAMPLES, resampled_sums
from lcl_core.support.seeds import generator


@dataclass(frozen=True)
class Answers:
    """One run's test set. A person has the same name in every run."""

    people: Sequence[str]
    truth: NDArray[np.int_]
    predicted: NDArray[np.int_]


@dataclass(frozen=True)
class Estimate:
    value: float
    resamples: NDArray[np.float64]

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.resamples - other.resamples)

    @classmethod
    def mean(cls, each: Sequence["Estimate"]) -> "Estimate":
        """Of estimates on different people."""
        return cls(fmean(e.value for e in each), np.mean([e.resamples for e in each], axis=0))


@dataclass(frozen=True)
class Score:
    """What a sweep keeps of a run."""

    #: As in `metrics.json`, or the part of it that a sweep shows.
    metrics: dict[str, Any]
    #: None if the sweep stops before the test.
    answers: Answers | None = None
    #: Within the sweep's folder, if the run has one.
    folder: str | None = None


Repeats = Mapping[tuple[str, ...], Sequence[Answers]]


def estimate(cells: Sequence[Repeats]) -> list[Estimate]:
    """Each repeat's answers are pooled, as folds are, and the repeats' kappas averaged.

    A resample draws people, and the values of each repeated axis, with replacement. All cells get
    the same draws, so their differences are paired.
    """
    names = sorted(
        {p for cell in cells for runs in cell.values() for run in runs for p in run.people}
    )
    person = {name: place for place, name in enumerate(names)}
    repeats = list(cells[0])
    weights = _repeat_weights(repeats)
    estimates = []
    for cell in cells:
        sums = np.zeros((len(names), len(repeats), 5))
        for column, repeat in enumerate(repeats):
            for run in cell[repeat]:
                rows = [person[name] for name in run.people]
                np.add.at(sums[:, column], rows, moments(run.truth, run.predicted))
        kappas = kappa_of_sums(resampled_sums(sums))
        value = float(kappa_of_sums(sums.sum(axis=0)).mean())
        estimates.append(Estimate(value, (kappas * weights).sum(axis=1) / weights.sum(axis=1)))
    return estimates


def _repeat_weights(repeats: Sequence[tuple[str, ...]]) -> NDArray[np.float64]:
    rng, weights = generator(0, "repeats"), np.ones((RESAMPLES, len(repeats)))
    for axis in zip(*repeats, strict=True):
        values, which = np.unique(axis, return_inverse=True)
        weights *= rng.multinomial(len(values), [1 / len(values)] * len(values), RESAMPLES)[
            :, which
        ]
    return weights
