"""The `lfm` plugin."""

from collections.abc import Sequence
from dataclasses import fields
from math import isqrt
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from lcl_core import options
from lcl_core.interfaces.tissue_models import Patches, TissueModel
from lcl_core.training.runtime import Job, Runtime

from .estimator import LatentFactorClassifier
from .gibbs import Array
from .likelihood import Posterior, mahalanobis_table
from .svm import StoredSvm, cubic_svm

_DEFAULTS = LatentFactorClassifier()


class Lfm(TissueModel):
    """A latent factor model for each class, and a cubic SVM on their scores."""

    class Options(options.Options):
        atoms: PositiveInt = _DEFAULTS.atoms
        factors: PositiveInt = _DEFAULTS.factors
        burn_in: NonNegativeInt = _DEFAULTS.burn_in
        draws: PositiveInt = _DEFAULTS.draws
        normalise: bool = _DEFAULTS.normalise
        taper: PositiveFloat | None = _DEFAULTS.taper
        dihedral: bool = _DEFAULTS.dihedral
        noise_floor: NonNegativeFloat = _DEFAULTS.noise_floor
        standardise: bool = _DEFAULTS.standardise
        penalty: PositiveFloat = _DEFAULTS.penalty
        #: How many of the draws score a whole photograph.
        map_draws: PositiveInt = 5

    options: Options
    trial_options = {"burn_in": 5, "draws": 5}

    def _estimator(self, seed: int = 0) -> LatentFactorClassifier:
        settings = self.options.model_dump(exclude={"map_draws"})
        return LatentFactorClassifier(**settings, random_state=seed % 2**32)

    def fit(
        self, patches: Patches, labels: NDArray[np.int_], photographs: NDArray[np.intp], job: Job
    ) -> dict[str, Tensor]:
        model = self._estimator(job.seed).fit(patches, labels, photographs)
        arrays = {f"svm.{name}": each for name, each in vars(model.svm_).items()}
        for field in fields(Posterior):
            arrays[field.name] = np.stack([vars(each)[field.name] for each in model.posteriors_])
        return {name: torch.from_numpy(np.ascontiguousarray(each)) for name, each in arrays.items()}

    def restore(self, weights: dict[str, Tensor], runtime: Runtime) -> None:
        stacked = (weights[field.name].numpy() for field in fields(Posterior))
        posteriors = [Posterior(*each) for each in zip(*stacked, strict=True)]
        svm = StoredSvm(*(weights[f"svm.{field.name}"].numpy() for field in fields(StoredSvm)))
        self._model = self._estimator().restore(posteriors, svm, np.arange(len(posteriors)))

    def probabilities(self, patches: Patches, quick: bool = False) -> Array:
        return self._model.predict_proba(patches, self.options.map_draws if quick else None)

    def features(self, patches: Patches, classes: Sequence[int] | None = None) -> Array:
        return self._model.transform(patches, classes)

    def classifier(self) -> Any:
        return cubic_svm(self.options.standardise, self.options.penalty)

    def distances(self) -> Array:
        posteriors = [each.thinned(30) for each in self._model.posteriors_]
        return mahalanobis_table(posteriors, self.options.noise_floor)

    def dictionary(self) -> NDArray[np.floating]:
        theta = np.stack([each.theta[-1] for each in self._model.posteriors_])
        side = isqrt(theta.shape[1])
        return theta.mT.reshape(len(theta), -1, side, side)
