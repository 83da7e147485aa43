"""Fine-tuning: the encoder and one output, trained together on the grades."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn import functional

from lcl_core.interfaces.evaluators import Evaluator, Fit, Labelled
from lcl_core.interfaces.samplers import Windows
from lcl_core.toolkit.basics import derive, quadratic_kappa
from lcl_core.toolkit.networks import Embedder, FrozenEmbedder
from lcl_core.toolkit.settings import Augmentations, Schedule, editing
from lcl_core.training.loop import Backward, Task, train
from lcl_core.training.runtime import Job, Runtime
from lcl_core.training.views import ViewMaker, ViewPlan, item_reader

from .shared import LinearHead, folds

Batch = tuple[ViewPlan, NDArray[np.float32]]

_AUGMENTATIONS: Any = {
    "crop": {"factor": [0.87, 1.15]},
    "rotation": True,
    "flip": True,
    "color": {"brightness": 0.2, "contrast": 0.2, "saturation": 0, "hue": 0},
}


class Finetune(Evaluator):
    """Squared error on the grade. The epoch with the best validation kappa is kept."""

    class Options(Schedule):
        nesterov: bool = True
        weight_decay: NonNegativeFloat = 5e-4
        clip_norm: NonNegativeFloat | None = 10.0
        augmentations: Annotated[Augmentations, editing(_AUGMENTATIONS)] = _AUGMENTATIONS

    options: Options
    frozen = False

    def fit(self, data: Labelled, job: Job) -> Fit:
        assert data.embedder is not None
        task = _Tuning(data.embedder, data, self.options, job.runtime)
        train(task, self.options, job)
        held_out = np.full(len(data.grades), np.nan)
        held_out[task.validation] = task.validation_scores()
        return Fit({name: each.cpu() for name, each in task.head.state_dict().items()}, held_out)

    def head(self, weights: Mapping[str, Tensor]) -> nn.Module:
        return LinearHead(weights)


class _Tuning(Task[Batch]):
    title = "Fine-tuning"

    def __init__(
        self, embedder: Embedder, data: Labelled, options: Finetune.Options, runtime: Runtime
    ) -> None:
        self._embedder, self._data, self._runtime = embedder, data, runtime
        [(self._training, self.validation)], _ = folds(data, "validation")
        mean_grade = torch.tensor([data.grades[self._training].mean()]).float()
        self.head = LinearHead({"weight": torch.zeros(1, embedder.width), "bias": mean_grade})
        self.model, self.size = nn.Sequential(embedder, self.head), len(self._training)
        self._side = len(data.items[0].pixels())
        self._views = ViewMaker([c.create() for c in options.augmentations], self._side, runtime)
        self._forward = torch.compile(embedder) if runtime.hardware.compile else embedder

    def load(self, items: NDArray[np.intp], rng: np.random.Generator) -> Batch:
        rows = self._training[items]
        windows = Windows(rows, np.tile([0.0, 0.0, self._side, self._side], (len(rows), 1, 1)))
        plan = self._views.plan(windows, item_reader(self._data.items), self._side, rng)
        return plan, self._data.grades[rows][self._runtime.share(len(rows))].astype(np.float32)

    def step(self, batch: Batch, backward: Backward) -> Tensor:
        torch.manual_seed(derive(torch.initial_seed(), self._runtime.rank))
        features = self._runtime.run(self._forward, self._views.render(batch[0])[:, 0])
        loss = functional.mse_loss(self.head(features), self._runtime.upload(batch[1]))
        backward(loss)
        return loss

    def validate(self) -> float:
        grades, scores = self._data.grades, self.validation_scores()
        truth = grades[self.validation]
        kappa = quadratic_kappa(truth, scores.round().clip(grades.min(), grades.max()))
        # Early epochs round to one grade and tie at 0, so the error breaks ties.
        return (kappa or 0.0) - 1e-6 * float(np.mean((scores - truth) ** 2))

    @torch.no_grad()
    def validation_scores(self) -> NDArray[np.float32]:
        """Each process scores its share."""
        mine = self._runtime.share(len(self.validation))
        items = [self._data.items[row] for row in self.validation[mine]]
        features = FrozenEmbedder(self._embedder, self._runtime).embed(items)
        scores = torch.zeros(len(self.validation), device=self._runtime.device)
        scores[mine] = self.head(self._runtime.upload(features))
        return np.asarray(self._runtime.total(scores).cpu().numpy())
