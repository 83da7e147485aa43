"""The stages whose results only a report shows."""

from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

from lcl_core.config.schema import Pretrain
from lcl_core.data.groups import same
from lcl_core.data.items import PreparedPhoto, grades_of
from lcl_core.data.splits import label_subset
from lcl_core.errors import LclError
from lcl_core.interfaces.samplers import Pool
from lcl_core.metrics.grading import quadratic_kappa
from lcl_core.pipeline.artifact import Artifact
from lcl_core.pipeline.cache import Stage
from lcl_core.pipeline.features import Features
from lcl_core.pipeline.fitting import Fitting, Head
from lcl_core.pipeline.keys import Pictures
from lcl_core.pipeline.shards import Arrays
from lcl_core.support.seeds import derive, generator
from lcl_core.training.runtime import Runtime
from lcl_core.training.views import ViewMaker, item_reader

ARRAYS = "arrays.safetensors"
_FRACTIONS, _DRAWS, _FEWEST_LABELS = (0.05, 0.1, 0.25, 0.5), 5, 10
_WINDOWS, _VIEW_SIDE = 12, 128


class Exhibit(Stage):
    @abstractmethod
    def compute(self, folder: Path, runtime: Runtime) -> Arrays: ...

    def build(self, folder: Path, runtime: Runtime) -> None:
        arrays = self.compute(folder, runtime)
        (folder / ARRAYS).write_bytes(save({n: a.copy(order="C") for n, a in arrays.items()}))


@dataclass(frozen=True)
class LabelCurve(Exhibit):
    """Test kappa of the head, refitted on subsets of the labels that the run was allowed."""

    name = "label-curve"
    fitting: Fitting
    fit: Artifact
    tested: list[PreparedPhoto]

    def compute(self, folder: Path, runtime: Runtime) -> Arrays:
        labelled = self.fitting.labelled
        rows = {id(item): row for row, item in enumerate(labelled)}
        kappas = {len(labelled): [self._kappa(Head.read(self.fit.folder))]}
        for fraction in _FRACTIONS:
            count = round(fraction * len(labelled))
            for draw in range(0 if count < _FEWEST_LABELS else _DRAWS if count < 1000 else 1):
                subset = label_subset(labelled, fraction, derive(0, "curve", draw))
                people = same(self.fitting.people[[rows[id(item)] for item in subset]].tolist())
                # A subset may be too small for this evaluator, and then has no point on the curve.
                with suppress(LclError):
                    smaller = replace(self.fitting, labelled=subset, people=people)
                    kappa = self._kappa(smaller.fit(folder, runtime))
                    kappas.setdefault(count, []).append(kappa)
        values = [np.array(kappas[count], float) for count in sorted(kappas)]
        return {
            "x": np.array(sorted(kappas)),
            "y": np.array([each.mean() for each in values]),
            "band": np.transpose([(each.min(), each.max()) for each in values]),
        }

    def _kappa(self, head: Head) -> float | None:
        assert self.fitting.features is not None
        scores = head.score(self.fitting, self.fitting.features, self.tested)
        return quadratic_kappa(grades_of(self.tested), head.decision.grades(scores))


@dataclass(frozen=True)
class EmbeddingMap(Exhibit):
    """The features' first two principal components."""

    name = "embedding-map"
    features: Features
    photographs: list[PreparedPhoto]

    def compute(self, folder: Path, runtime: Runtime) -> Arrays:
        from sklearn.decomposition import PCA

        features = self.features.of(self.photographs)
        spread = features.std(axis=0)
        scaled = features / (spread + 0.1 * spread.mean() + 1e-9)
        points = PCA(2, random_state=0).fit_transform(scaled)
        return {"points": points, "grades": grades_of(self.photographs)}


@dataclass(frozen=True)
class SampledViews(Exhibit):
    """Some windows as they are sampled, each with the views that pretraining takes of it."""

    name = "views"
    pretrain: Pretrain
    pool: Pool
    photographs: Pictures

    def compute(self, folder: Path, runtime: Runtime) -> Arrays:
        settings, pool, read = self.pretrain, self.pool, item_reader(self.photographs.items)
        sampler, rng = settings.sampler.create(), generator(0, "report")
        windows = sampler.windows(pool, rng.permutation(sampler.count(pool))[:_WINDOWS], rng)

        def render(augmentations: list[Any]) -> NDArray[np.uint8]:
            maker = ViewMaker(augmentations, _VIEW_SIDE, Runtime.on("cpu", "fp32"))
            views = maker.render(maker.plan(windows, read, pool.size, rng))
            return (views * 255).round().byte().permute(0, 1, 3, 4, 2).numpy()

        plain, augmented = render([]), render([each.create() for each in settings.augmentations])
        return {
            "views": np.concatenate([plain[:, :1], augmented[:, : settings.view_count]], axis=1)
        }
