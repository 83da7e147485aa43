"""A linear head on a frozen encoder: the comparison for the latent factor model."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field
from scipy.special import softmax
from torch import Tensor

from lcl_core.interfaces.tissue_models import Patches, TissueModel
from lcl_core.toolkit.basics import batched
from lcl_core.toolkit.networks import (
    Embedder,
    Encoder,
    FrozenEmbedder,
    Seen,
    load_strictly,
    open_model,
    under,
)
from lcl_core.toolkit.settings import EncoderStart
from lcl_core.training.runtime import Job, Runtime

from .softmax import softmax_rows


class EncoderTissueModel(TissueModel):
    """Logistic regression on the features of an ImageNet encoder, or of one that LCL trained."""

    class Options(EncoderStart):
        #: An LCL encoder's folder, in place of `architecture`.
        folder: Path | None = None
        #: Patches are enlarged to this side.
        size: int = Field(64, ge=16)

    options: Options
    trial_options = {"pretrained": False, "architecture": "resnet10t", "size": 32}

    def inputs(self) -> str | None:
        folder = self.options.folder
        return open_model(folder, "encoder").identity if folder and folder.exists() else None

    def upstream(self) -> Seen:
        return (
            open_model(self.options.folder, "encoder").seen() if self.options.folder else Seen.of()
        )

    def fit(
        self, patches: Patches, labels: NDArray[np.int_], photographs: NDArray[np.intp], job: Job
    ) -> dict[str, Tensor]:
        torch.manual_seed(job.seed)
        folder = self.options.folder
        encoder = (
            Encoder.load(open_model(folder, "encoder")) if folder else Encoder.start(self.options)
        )
        self._embedder = FrozenEmbedder(Embedder(encoder), job.runtime)
        scaler, link = self.classifier().fit(self.features(patches), labels)
        weight, bias = softmax_rows(link)
        weight = np.ascontiguousarray(weight / scaler.scale_)
        head = {"weight": weight, "bias": bias - weight @ scaler.mean_}
        # The tensors must be enough to rebuild the encoder, so its description goes among them.
        spec = torch.tensor(list(json.dumps(encoder.spec).encode()), dtype=torch.uint8)
        return encoder.weights() | {"spec": spec} | {n: torch.tensor(v) for n, v in head.items()}

    def restore(self, weights: dict[str, Tensor], runtime: Runtime) -> None:
        encoder = Encoder(**json.loads(bytes(weights["spec"].tolist())))
        load_strictly(encoder.network, under("encoder.", weights), "The tissue model")
        self._embedder = FrozenEmbedder(Embedder(encoder), runtime, in_place=True)
        self._weight, self._bias = weights["weight"].numpy(), weights["bias"].numpy()

    def features(
        self, patches: Patches, classes: Sequence[int] | None = None
    ) -> NDArray[np.float32]:
        shape = (self.options.size,) * 2
        enlarged = (
            np.asarray(Image.fromarray(p).resize(shape, Image.Resampling.BILINEAR)) for p in patches
        )
        batches = batched(enlarged, self._embedder.batch_size(self.options.size))
        return np.concatenate([self._embedder(batch) for batch in batches])

    def probabilities(self, patches: Patches, quick: bool = False) -> NDArray[np.float64]:
        return np.asarray(softmax(self.features(patches) @ self._weight.T + self._bias, axis=1))
