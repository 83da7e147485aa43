"""The contract of tissue models."""

import numpy as np

from lcl_core.authoring import samples
from lcl_core.authoring.rules import require, stored
from lcl_core.interfaces.tissue_models import TissueModel
from lcl_core.training.runtime import Job


def check_tissue_model(model: TissueModel, job: Job) -> None:
    patches, labels = samples.patches()
    restored = type(model)(**model.options.dump())
    restored.restore(stored(model.fit(patches, labels, np.arange(len(labels)), job)), job.runtime)
    shares = restored.probabilities(patches)
    require(shares.shape == (len(labels), labels.max() + 1), "Each class needs a probability.")
    require(np.allclose(shares.sum(axis=1), 1, atol=1e-4), "Probabilities must add up to 1.")
    require((shares.argmax(axis=1) == labels).mean() > 0.8, "It must tell dark spots from bright.")
    features = restored.features(patches, [0, 1])
    restored.classifier().fit(features, labels == 0).decision_function(features)
