"""Two ready-made objectives, for which a plugin gives only the formula."""

import copy
from abc import abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from lcl_core.errors import LclError
from lcl_core.interfaces.lesion_maps import score_maps
from lcl_core.interfaces.objectives import Draft as Draft
from lcl_core.interfaces.objectives import Learner as Learner
from lcl_core.interfaces.objectives import Objective as Objective
from lcl_core.interfaces.objectives import Setup as Setup
from lcl_core.interfaces.samplers import Windows
from lcl_core.models.encoder import Embedder
from lcl_core.training.gradient_caching import contrast as contrast
from lcl_core.training.loop import Backward as Backward

#: Few cells hold a lesion. A head that starts out saying so does not jolt the encoder.
_FIRST_LOGIT = -2.5


class Loss(Objective):
    """Compares the embeddings of two views. Parameters and modules that it holds are trained."""

    uses_head = True

    @abstractmethod
    def __call__(self, first: Tensor, second: Tensor) -> Tensor:
        """A scalar from two (n, d) fp32 tensors: the whole batch, gathered from all processes."""

    def learner(self, setup: Setup) -> Learner:
        head = setup.head.create(setup.encoder.width)
        return _PairLearner(setup, Embedder(setup.encoder), head, self)


class MapLoss(Loss):
    """Compares one view's feature map with its lesions, so a detector must run first."""

    view_count, uses_lesions, uses_head = 1, True, False

    @abstractmethod
    def __call__(self, logits: Tensor, scores: Tensor, /) -> Tensor:
        """A mean over views, from two (n, classes, rows, columns) fp32 tensors.

        `logits` is a linear layer's output for each cell of the feature map. `scores` has the
        detector's best score among the mined lesions of each class in that cell, or else 0.
        """

    def learner(self, setup: Setup) -> Learner:
        return _MapLearner(setup, self)


class _FormulaLearner(Learner, nn.Sequential):
    """A body and a head, under the names that stored checkpoints have, and the loss's own state."""

    def __init__(self, setup: Setup, body: nn.Module, head: nn.Module, loss: Loss) -> None:
        super().__init__(setup)
        self.extend([body, head])
        self._formula = loss.__call__
        # What the class holds would otherwise carry one run's training into the next.
        for name in dir(type(loss)):
            if name not in vars(loss) and _trainable(shared := getattr(type(loss), name, None)):
                vars(loss)[name] = copy.deepcopy(shared)
        self._attributes = vars(loss)
        self._held = _trainable(self._attributes)
        # Despite its name, this list registers modules too.
        self.own = nn.ParameterList([loss] if isinstance(loss, nn.Module) else self._held)

    def forward(self, input: Tensor) -> Tensor:
        return self[1](self[0](input))

    def after_step(self, done: int, total: int) -> None:
        if done == 1 and len(_trainable(self._attributes)) > len(self._held):
            raise LclError(
                "pretrain.loss: makes parameters when it is called, too late for them to be "
                "trained. Make them in its __init__."
            )


class _PairLearner(_FormulaLearner):
    def step(
        self, views: Sequence[Tensor], targets: Mapping[str, Tensor], backward: Backward
    ) -> Tensor:
        setup, own = self.setup, [each for each in self.own.parameters() if each.requires_grad]
        return contrast(self, self._formula, views, setup.chunk_size, setup.runtime, backward, own)


class _MapLearner(_FormulaLearner):
    def __init__(self, setup: Setup, loss: MapLoss) -> None:
        classes = int(setup.pool.lesion_classes.max(initial=0)) + 1
        head = nn.Conv2d(setup.encoder.width, classes, 1)
        head.load_state_dict(
            {"weight": head.weight * 0, "bias": torch.full([classes], _FIRST_LOGIT)}
        )
        super().__init__(setup, setup.encoder, head, loss)
        with torch.no_grad():
            blank = torch.zeros(1, 3, setup.view_maker.size, setup.view_maker.size)
            self._classes, self._cells = classes, setup.encoder.eval()(blank).shape[-1]

    def draft(self, windows: Windows, rng: np.random.Generator) -> Draft:
        plan, pool = self.setup.plan(windows, rng), self.setup.pool
        scores = score_maps(pool, plan.photos, plan.matrices[:, 0], self._classes, self._cells)
        return Draft([plan], {"scores": scores})

    def loss(self, views: Sequence[Tensor], targets: Mapping[str, Tensor]) -> Tensor:
        return self._formula(self.setup.runtime.run(self, views[0]), targets["scores"])


def _trainable(value: object) -> list[nn.Parameter | nn.Module]:
    """The parameters and modules in `value`, which may be lists or maps of them."""
    if isinstance(value, nn.Parameter | nn.Module):
        return [value]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [found for each in value for found in _trainable(each)]
    return []
