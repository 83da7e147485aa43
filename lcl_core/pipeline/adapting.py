"""The stage that adapts a given grader to a site. Its networks and its head stay as they are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcl_core.config.choices import EvaluatorChoice
from lcl_core.data.groups import Groups, same
from lcl_core.data.items import PreparedPhoto, grades_of
from lcl_core.data.scale import Scale
from lcl_core.files import digest
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.models.adaptation import Sample, adapt
from lcl_core.models.decision import Decision
from lcl_core.models.encoder import Embedder
from lcl_core.models.heads import apply_head
from lcl_core.models.ordinal import Vector
from lcl_core.models.rescaling import on_scale
from lcl_core.pipeline.ancestry import ModelRef
from lcl_core.pipeline.context import Context
from lcl_core.pipeline.features import Features, look_at, measure
from lcl_core.pipeline.fitting import Fitting, Head, judged_eyes
from lcl_core.pipeline.keys import Pictures
from lcl_core.training.runtime import Runtime


@dataclass(frozen=True)
class Site:
    """What the parent makes of a run's photographs. It is read once, for any number of fits."""

    parent: ModelRef
    scale: Scale
    photographs: Pictures
    #: Stands for their patients and eyes.
    eyes: str
    measures: Features
    looks: Features

    @cached_property
    def model(self) -> GraderModel:
        return GraderModel.open(self.parent.path)

    @cached_property
    def decision(self) -> Decision:
        return on_scale(self.model.decision, self.scale, self.parent.path)

    @cached_property
    def terms(self) -> NDArray[np.float64]:
        """(2, n, 1 + d): the head's score and each measure's logarithm; then the other eye's."""
        items = self.photographs.items
        measures = self.measures.of(items)
        own = np.c_[apply_head(self.model.head(), measures), np.log1p(measures)].astype(float)
        eyes = judged_eyes(self.looks, items)
        swap = self.decision.blending(1)
        return np.stack([own, np.column_stack([swap.fuse(column, eyes) for column in own.T])])

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {id(item): row for row, item in enumerate(self.photographs.items)}

    def rows(self, items: Sequence[PreparedPhoto]) -> NDArray[np.intp]:
        return np.array([self._rows[id(item)] for item in items], np.intp)

    def corrected(self, decision: Decision) -> Vector:
        """(2, n): each photograph's score and its other eye's, before they are blended."""
        if (change := decision.correction) is None:
            return self.terms[..., 0]
        return self.terms @ np.r_[change.gain, change.weights] + change.bias

    def scores(self, decision: Decision, items: Sequence[PreparedPhoto]) -> NDArray[np.float32]:
        own, other = self.corrected(decision)[:, self.rows(items)]
        return np.asarray(own + decision.other_eye_weight * (other - own), np.float32)


@dataclass(frozen=True)
class Adapting(Fitting):
    """Only `labelled` count as having trained it. The others lend no grade, and so may test it."""

    site: Site
    #: For each of the site's photographs: whether it is of a fair sample that is not held out,
    #: and whether `lcl select` chose it.
    typical: NDArray[np.bool_]
    chosen: NDArray[np.bool_]

    def build(self, folder: Path, runtime: Runtime) -> None:
        head = self.fit(folder, runtime)
        where = f"{len(self.labelled):,} graded photographs of the site that it was adapted to"
        graded = self.looks.of(self.labelled)
        known = self.site.decision, head.decision.measured_on(where, graded)
        # A camera that no grade and no earlier measurement speaks for stays unfamiliar.
        items = self.site.photographs.items
        others = self.looks.of(items)[self.typical].astype(float)
        fits = [any(d.status(look[0], look[1:]) == "ok" for d in known) for look in others]
        looks = np.unique(np.vstack([graded, others[fits]]), axis=0)
        replace(head, decision=head.decision.measured_on(where, looks)).write(folder)

    def fit(self, folder: Path, runtime: Runtime, embedder: Embedder | None = None) -> Head:
        site, rows = self.site, self.site.rows(self.labelled)
        own, other = np.dstack([site.corrected(site.decision), site.terms[..., 1:]])
        typical = np.flatnonzero(self.typical) if self.typical.sum() >= len(rows) else rows
        grades = grades_of(self.labelled) - self.scale.first
        sample = Sample(own, other, rows, grades, self.chosen[rows], typical)
        return Head(site.model.head_weights, adapt(site.decision, sample, self.grader), {})

    def scores(
        self, head: Head, features: Features, items: Sequence[PreparedPhoto]
    ) -> NDArray[np.float32]:
        return self.site.scores(head.decision, items)

    def without(self, people: Groups, held: NDArray[np.bool_]) -> "Adapting":
        """`people` and `held` cover the site. Nothing of a held photograph's person is read."""
        out = np.isin(people, people[held])
        kept = ~out[self.site.rows(self.labelled)]
        labelled = [item for item, is_kept in zip(self.labelled, kept, strict=True) if is_kept]
        changes: dict[str, Any] = {"labelled": labelled, "people": same(self.people[kept].tolist())}
        return replace(self, typical=self.typical & ~out, **changes)


def adapting(context: Context, detector: ModelRef, labelled: list[PreparedPhoto]) -> Adapting:
    config, cohort = context.config, context.cohort
    items, parent = cohort.items, config.given_grader
    assert parent is not None
    looks, measures = look_at(context, items), measure(context, detector, items)
    eyes = digest([[item.patient, item.eye] for item in items])
    site = Site(ModelRef.reused(parent), config.data.scale, Pictures(items), eyes, measures, looks)
    typical = cohort.gates.grader.admits(items) & ~cohort.oversampled
    evaluator = EvaluatorChoice.of(parent["plugin"], **parent["options"])
    shared = (evaluator, config.grader, config.data.scale, labelled, cohort.people_of(labelled))
    return Adapting(*shared, looks, None, detector, config.seed, site, typical, cohort.chosen)
